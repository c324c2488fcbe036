#include "gateway/examine/content_formats.h"

#include <algorithm>

#include "gateway/http/request.h"
#include "net/request_target.h"

namespace redoubt::gateway {
namespace {

constexpr size_t kLongestKeptText = 96;
// Any other value is data, as in {"_method": "getUser"}.
constexpr std::string_view kOverrides[] = {"DELETE", "PUT",     "PATCH", "GET",
                                           "HEAD",   "OPTIONS", "PURGE", "POST"};

// Leading white space is dropped, as servers drop it, so that it cannot push the rest out.
void keep(std::string& text, char byte) {
  const bool is_blank = static_cast<unsigned char>(byte) <= ' ';
  if (text.size() < kLongestKeptText && !(is_blank && text.empty())) text += byte;
}

// Returns whether the text is a method.
bool note_method(std::string_view text, ContentFindings& found) {
  std::string method = upper_case(trim(text));
  if (!contains(kOverrides, method)) return false;
  if (method != "POST" && !contains(found.methods, method))
    found.methods.push_back(std::move(method));
  return true;
}

bool ends_ignoring_case(std::string_view text, std::string_view end) {
  return text.size() >= end.size() &&
         equal_ignoring_case(text.substr(text.size() - end.size()), end);
}

}  // namespace

bool MutationFinder::take(char byte) {
  constexpr std::string_view kKeyword = "mutation";
  if (is_alphanumeric(byte) || byte == '_') {
    if (word_.size() <= kKeyword.size()) word_ += byte;
    follows_parenthesis_ = false;
    return false;
  }
  if (!word_.empty())
    words_since_keyword_ = word_ == kKeyword ? 0 : std::min(words_since_keyword_ + 1, kFar);
  word_.clear();
  const auto code = static_cast<unsigned char>(byte);
  if (code <= ' ' || code >= 0x7f || byte == ',') return false;
  // After the keyword and any name come variables, a directive, a selection or a comment.
  const bool is_near = std::exchange(words_since_keyword_, kFar) < kFar;
  const bool was_parenthesis = std::exchange(follows_parenthesis_, is_near && byte == '(');
  return (is_near && has_text("{@#", {&byte, 1})) ||
         (was_parenthesis && has_text("$#)", {&byte, 1}));
}

bool JsonScanner::is_string_wanted() const {
  if (depth_ == 1) return key_.empty() || key_ == "query" || is_method_parameter(key_);
  return depth_ == 2 && key_ == "_attachments";
}

void JsonScanner::scan(std::string_view piece, ContentFindings& found) {
  for (size_t at = 0; at < piece.size() && state_ != State::kDone; ++at) {
    if (state_ == State::kString && !is_string_wanted()) {
      while (at < piece.size() && piece[at] != '"' && piece[at] != '\\') ++at;
      if (at == piece.size()) return;
    }
    const char byte = piece[at];
    if (state_ == State::kStart || state_ == State::kBetween) {
      take_outside(byte, found);
    } else if (state_ != State::kString) {
      take_escaped(byte, found);
    } else if (byte == '\\') {
      state_ = State::kEscape;
    } else if (byte == '"') {
      state_ = State::kBetween;
      if (depth_ == 1 && is_method_parameter(key_)) note_method(text_, found);
    } else {
      take_character(byte, found);
    }
  }
}

void JsonScanner::take_outside(char byte, ContentFindings& found) {
  constexpr std::string_view kLeading = " \t\r\n\x1e\xef\xbb\xbf";
  // UTF-16 and UTF-32; then the comments and quotes that lenient parsers take.
  const bool is_wide = byte == '\0' || byte == '\xff' || byte == '\xfe';
  if (is_wide || byte == '/' || byte == '\'' || byte == '#') {
    if (doubts_ >= (is_wide ? Doubts::kEncoding : Doubts::kEncodingAndSyntax))
      found.signs.is_unreadable = true;
    state_ = State::kDone;
    return;
  }
  if (state_ == State::kStart && !contains(kLeading, byte))
    state_ = byte == '{' || byte == '[' ? State::kBetween : State::kDone;
  if (state_ != State::kBetween) return;
  if (byte == '"') {
    state_ = State::kString;
    text_.clear();
    mutations_ = {};
  } else if (byte == ':') {
    take_key(found);
  } else if (byte == '{') {
    ++depth_;
  } else if (byte == '}' && depth_ > 0) {
    --depth_;
  }
  if (depth_ == 0 || (depth_ == 1 && byte == ',')) key_.clear();
}

void JsonScanner::take_escaped(char byte, ContentFindings& found) {
  constexpr size_t kHexDigits = 4;
  if (state_ == State::kEscape) {
    hex_.clear();
    state_ = byte == 'u' ? State::kHex : State::kString;
    if (byte != 'u') take_character(has_text("bfnrt", {&byte, 1}) ? ' ' : byte, found);
    return;
  }
  hex_ += byte;
  if (hex_.size() < kHexDigits) return;
  state_ = State::kString;
  const uint64_t code = parse_unsigned(hex_, 16).value_or(' ');
  take_character(code < 0x80 ? static_cast<char>(code) : ' ', found);
}

void JsonScanner::take_character(char byte, ContentFindings& found) {
  keep(text_, byte);
  if (depth_ == 1 && key_ == "query" && mutations_.take(byte)) found.signs.has_mutation = true;
}

// What npm publishes is the package's document, with its archive attached.
void JsonScanner::take_key(ContentFindings& found) {
  if (depth_ == 1) {
    key_ = text_.empty() ? "-" : lower_case(text_);
    has_versions_ = has_versions_ || key_ == "versions";
    has_attachments_ = has_attachments_ || key_ == "_attachments";
  }
  const bool is_archive = depth_ == 2 && key_ == "_attachments" && text_.ends_with(".tgz");
  if (is_archive || key_ == "dist-tags" || (has_versions_ && has_attachments_))
    found.signs.publishes_package = true;
}

void FormScanner::scan(std::string_view piece, ContentFindings& found) {
  for (size_t at = 0; at < piece.size(); ++at) {
    if (state_ == State::kOtherValue && !is_in_query_) {
      while (at < piece.size() && piece[at] != '&' && piece[at] != ';') ++at;
      if (at == piece.size()) return;
    }
    const char byte = piece[at];
    if (byte == '&' || byte == ';') {
      // Only some servers split at a ";". For the others, a query goes on.
      is_in_query_ = is_in_query_ && byte == ';';
      state_ = State::kName;
      text_.clear();
      escape_.clear();
    } else if (byte == '=' && state_ == State::kName) {
      const std::string name = net::parameter_as_servers_read(std::exchange(text_, {}));
      state_ = is_method_parameter(name) ? State::kMethod : State::kOtherValue;
      is_in_query_ = is_in_query_ || name == "query";
      mutations_ = {};
      escape_.clear();
    } else if (byte == '%') {
      escape_ = "%";
    } else if (escape_.empty()) {
      take_decoded(byte == '+' ? ' ' : byte, found);
    } else if (escape_ += byte; escape_.size() == 3) {
      for (const char decoded : net::decode_escapes(std::exchange(escape_, {})))
        take_decoded(decoded, found);
    }
  }
}

void FormScanner::take_decoded(char byte, ContentFindings& found) {
  if (is_in_query_ && mutations_.take(byte)) found.signs.has_mutation = true;
  // curl declares any upload as a form, so a name that is plainly not ours is skipped quickly.
  const bool is_foreign = !is_alphanumeric(byte) && !has_text("_-.$%[] \t\r\n", {&byte, 1});
  if (state_ == State::kName && is_foreign && !has_text(text_, "[")) state_ = State::kOtherValue;
  if (!text_.empty() || (byte != '[' && byte != ']')) keep(text_, byte);
  if (state_ == State::kMethod && note_method(text_, found)) state_ = State::kOtherValue;
}

void MultipartScanner::scan(std::string_view piece, ContentFindings& found) {
  while (!piece.empty()) {
    const std::string_view before = piece;
    const State state = state_;
    piece = state == State::kContent ? skip_to_headers(piece) : piece.substr(1);
    const std::string_view taken = before.substr(0, before.size() - piece.size());
    if (operations_) operations_->scan(taken, found);
    if (query_ && std::ranges::any_of(taken, [&](char byte) { return query_->take(byte); }))
      found.signs.has_mutation = true;
    if (state == State::kHeaders) take_header(taken[0], found);
    if (state == State::kMethod) take_method(taken[0], found);
  }
}

std::string_view MultipartScanner::skip_to_headers(std::string_view piece) {
  constexpr size_t kKept = std::string_view("content-disposition").size();
  const Halves halves = cut(piece, ':');
  const auto end = static_cast<ptrdiff_t>(recent_.size());
  size_t added = 0;
  for (auto byte = halves.before.rbegin(); byte != halves.before.rend() && added < kKept; ++byte) {
    if (*byte == ' ' || *byte == '\t') continue;
    recent_ += *byte;
    ++added;
  }
  std::reverse(recent_.begin() + end, recent_.end());
  recent_.erase(0, recent_.size() - std::min(recent_.size(), kKept));
  if (!halves.found) return {};
  if (ends_ignoring_case(recent_, "content-disposition") ||
      ends_ignoring_case(recent_, "content-id")) {
    state_ = State::kHeaders;
    name_.clear();
    text_.clear();
  }
  recent_.clear();
  return halves.after;
}

// Any word of a part's headers may be its name, however it is quoted or escaped.
void MultipartScanner::take_header(char byte, ContentFindings& found) {
  constexpr std::string_view kSeparators = "=;'[] \t\r\n";
  if (contains(kSeparators, byte) || (byte == ':' && !text_.empty())) {
    const std::string word = net::parameter_as_servers_read(std::exchange(text_, {}));
    // The field of an upload to a Python index.
    if (word == ":action") found.signs.publishes_package = true;
    if (is_method_parameter(word) || (name_.empty() && (word == "query" || word == "operations")))
      name_ = word;
  } else if (byte != '"' && byte != '\\') {
    keep(text_, byte);
  }
  recent_ += byte;
  if (recent_.size() > 4) recent_.erase(0, 1);
  if (recent_ != "\r\n\r\n" && (!recent_.ends_with("\n\n") || name_.empty())) return;
  recent_.clear();
  state_ = is_method_parameter(name_) ? State::kMethod : State::kContent;
  if (name_ == "query" && !query_) query_.emplace();
  if (name_ == "operations") operations_.emplace(JsonScanner::Doubts::kNone);
}

// A part's own encoding or character set could spell a method in any way.
void MultipartScanner::take_method(char byte, ContentFindings& found) {
  keep(text_, byte);
  if (note_method(text_, found)) {
    state_ = State::kContent;
  } else if (std::ranges::none_of(kOverrides, [&](std::string_view method) {
               return method.starts_with(upper_case(text_));
             })) {
    found.signs.is_unreadable = true;
    state_ = State::kContent;
  }
}

}  // namespace redoubt::gateway
