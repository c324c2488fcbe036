#include "gateway/web/link_scanner.h"

#include <algorithm>

#include "base/json.h"

namespace redoubt::gateway {
namespace {

constexpr size_t kLookBehind = 32;
constexpr std::string_view kBlanks = " \t\r\n\f";
constexpr std::string_view kQuoteMarks = "\"'`";
constexpr std::string_view kLinkAttributes[] = {"href",   "src",  "url",  "poster",
                                                "action", "data", "cite", "background"};
constexpr std::pair<std::string_view, std::string_view> kEntities[] = {
    {"amp", "&"}, {"lt", "<"}, {"gt", ">"}, {"quot", "\""}, {"apos", "'"}};

std::string_view without_trailing(std::string_view text, std::string_view bytes) {
  return text.substr(0, text.find_last_not_of(bytes) + 1);
}

// `name` is what stands between "&" and ";". Empty if it is not known.
std::string entity_text(std::string_view name) {
  for (const auto& [known, text] : kEntities) {
    if (name == known) return std::string(text);
  }
  if (!name.starts_with('#')) return {};
  const bool is_hex = name.starts_with("#x") || name.starts_with("#X");
  const auto number = parse_unsigned(name.substr(is_hex ? 2 : 1), is_hex ? 16 : 10);
  if (!number || *number > 0xffff) return {};
  const std::string digits = to_hex(std::string{static_cast<char>(*number >> 8),  //
                                                static_cast<char>(*number)});
  return JsonValue::parse(concat("\"\\u", digits, "\"")).value_or(JsonValue()).text();
}

std::string decode_entities(std::string_view text) {
  constexpr size_t kLongestName = 10;
  std::string decoded;
  for (Halves halves = cut(text, '&');; halves = cut(halves.after, '&')) {
    decoded += halves.before;
    if (!halves.found) return decoded;
    const Halves name = cut(halves.after.substr(0, kLongestName), ';');
    const std::string meaning = name.found ? entity_text(name.before) : "";
    decoded += meaning.empty() ? "&" : meaning;
    if (!meaning.empty()) halves.after.remove_prefix(name.before.size() + 1);
  }
}

// As in JSON and JavaScript, where "\/" and "\u0026" are common.
std::string decode_string_escapes(std::string_view text) {
  text = without_trailing(text, "\\");
  if (!has_text(text, "\\")) return std::string(text);
  return JsonValue::parse(concat("\"", text, "\"")).value_or(JsonValue()).text();
}

void report_source_set(std::string_view list, const LinkScanner::Sink& sink) {
  while (!(list = trim(list)).empty()) {
    const std::string_view word = list.substr(0, list.find_first_of(kBlanks));
    sink(without_trailing(word, ","), false);
    list.remove_prefix(word.size());
    if (!word.ends_with(',')) list = cut(list, ',').after;
  }
}

// In prose, punctuation after a URL may or may not be part of it.
void report_bare(std::string_view url, const LinkScanner::Sink& sink) {
  url = url.substr(0, url.find_first_of("\"<>"));
  const std::string_view trimmed = without_trailing(url, ".,;:!?*_'");
  sink(trimmed, false);
  if (trimmed != url) sink(url, false);
}

}  // namespace

void LinkScanner::read(std::string_view piece) {
  for (const char byte : piece) {
    if (recent_.size() == 4 * kLookBehind) recent_.erase(0, 3 * kLookBehind);
    recent_ += byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
    if (kind_ != Kind::kNone && (has_begun_ ? take_next(byte) : take_first(byte))) continue;
    kind_ = Kind::kNone;
    look_for_opening(recent_.back());
  }
}

bool LinkScanner::has_just_seen(std::string_view text) const {
  return recent_.ends_with(text);
}

void LinkScanner::look_for_opening(char byte) {
  const auto byte_before = [this](size_t count) {
    return recent_.size() > count ? recent_[recent_.size() - count - 1] : ' ';
  };
  switch (byte) {
    case '<':
    case '>':
    case ' ':
      is_in_base_tag_ = byte == ' ' && (is_in_base_tag_ || has_just_seen("<base "));
      break;
    case '=':
      open(kind_of_attribute());
      break;
    case '(':
      if (has_just_seen("url(") || has_just_seen("](")) open(Kind::kBracketed);
      break;
    case 't':
      if (has_just_seen("@import")) open(Kind::kImport);
      break;
    case ':':
      if (has_just_seen("]:")) open(Kind::kBracketed);
      for (const std::string_view scheme : {"http:", "https:"}) {
        if (has_just_seen(scheme))
          open(Kind::kBare, byte_before(scheme.size()) == '\'' ? '\'' : '\0', scheme);
      }
      break;
    case '/':
    case '.':
    case '\\':
      if (contains(kQuoteMarks, byte_before(1))) open(Kind::kPath, byte_before(1), {&byte, 1});
      break;
    default:
      break;
  }
}

void LinkScanner::open(Kind kind, char quote, std::string_view start) {
  kind_ = kind;
  has_begun_ = !start.empty();
  quote_ = quote;
  depth_ = 0;
  link_ = start;
}

LinkScanner::Kind LinkScanner::kind_of_attribute() const {
  std::string_view name = without_trailing(without_trailing(recent_, "="), kBlanks);
  name.remove_prefix(name.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1);
  if (name == "href" && is_in_base_tag_) return Kind::kBase;
  if (name.ends_with("srcset")) return Kind::kSourceSet;
  return contains(kLinkAttributes, name) ? Kind::kAttribute : Kind::kNone;
}

bool LinkScanner::take_first(char byte) {
  if (contains(kBlanks, byte)) return true;
  has_begun_ = true;
  if (contains(kQuoteMarks, byte)) quote_ = byte;
  if (byte == '<' && kind_ == Kind::kBracketed) quote_ = '>';
  return quote_ != 0 || (kind_ != Kind::kImport && take_next(byte));
}

bool LinkScanner::take_next(char byte) {
  if (is_terminator(byte)) {
    report(byte);
    return false;
  }
  if (byte == '(' || byte == '[') ++depth_;
  if (byte == ')' || byte == ']') --depth_;
  link_ += byte;
  return link_.size() <= kMaxLinkSize;
}

bool LinkScanner::is_terminator(char byte) const {
  if (quote_ != 0 && byte == quote_) return true;
  const bool is_in_string = kind_ == Kind::kPath || kind_ == Kind::kBare;
  if (quote_ != 0 && !is_in_string) return false;
  if (static_cast<unsigned char>(byte) <= ' ' || contains(std::string_view("\"<>`"), byte))
    return true;
  if (is_in_string && link_.ends_with('\\') && byte != '/' && byte != 'u') return true;
  if (kind_ == Kind::kBare || kind_ == Kind::kBracketed)
    return depth_ == 0 && (byte == ')' || byte == ']');
  return byte == '\'' || (kind_ == Kind::kPath && byte == '(');
}

void LinkScanner::report(char terminator) const {
  if (kind_ == Kind::kBare) {
    report_bare(decode_entities(decode_string_escapes(link_)), sink_);
  } else if (kind_ == Kind::kSourceSet) {
    report_source_set(decode_entities(link_), sink_);
  } else if (kind_ != Kind::kPath) {
    sink_(decode_entities(link_), kind_ == Kind::kBase);
  } else if (terminator == quote_ && has_text(link_, "/")) {
    sink_(decode_entities(decode_string_escapes(link_)), false);
  }
}

}  // namespace redoubt::gateway
