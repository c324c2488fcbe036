#include "net/request_target.h"

#include <algorithm>

namespace redoubt::net {
namespace {

std::optional<char> escape_at(std::string_view text, size_t at) {
  if (text[at] != '%' || at + 2 >= text.size()) return std::nullopt;
  const auto value = parse_unsigned(text.substr(at + 1, 2), 16);
  return value ? std::optional(static_cast<char>(*value)) : std::nullopt;
}

bool is_unreserved(char byte) {
  return is_alphanumeric(byte) || contains(std::string_view("-._~"), byte);
}

std::string escaped_byte(char byte) {
  return "%" + upper_case(to_hex({&byte, 1}));
}

struct Leniency {
  bool drops_parameters = false;
  bool merges_slashes = false;
};

std::string resolve_segments(std::string_view path, Leniency leniency) {
  Strings kept;
  for (Halves halves = cut(path, '/'); halves.found;) {
    halves = cut(halves.after, '/');
    const std::string_view segment =
        leniency.drops_parameters ? cut(halves.before, ';').before : halves.before;
    if (segment == ".." && !kept.empty()) kept.pop_back();
    if (segment != "." && segment != ".." && !(segment.empty() && leniency.merges_slashes)) {
      kept.emplace_back(segment);
    } else if (!halves.found) {
      kept.emplace_back();
    }
  }
  return "/" + join(kept, "/");
}

// Most paths have no escape, nothing to escape and no dot segment.
bool is_plainly_canonical(std::string_view path) {
  const auto is_literal = [](char byte) { return byte > ' ' && byte < 0x7f && byte != '%'; };
  return std::ranges::all_of(path, is_literal) && !has_text(path, "/.");
}

// For a path whose dot segments were resolved before its escapes were decoded: a "." or ".." that
// appears only now is an ordinary name, so it is escaped again.
std::string with_dot_segments_escaped(std::string_view path) {
  std::string out;
  for (Halves halves = cut(path, '/'); halves.found;) {
    halves = cut(halves.after, '/');
    const std::string segment(halves.before);
    out += "/" + (segment == "." || segment == ".." ? replace_all(segment, ".", "%2E") : segment);
  }
  return out;
}

}  // namespace

std::string decode_escapes(std::string_view text) {
  std::string out;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto escaped = escape_at(text, at);
    out += escaped.value_or(text[at]);
    if (escaped) at += 2;
  }
  return out;
}

std::string encode_escapes(std::string_view text, std::string_view also_plain) {
  std::string out;
  for (const char byte : text)
    out += is_unreserved(byte) || contains(also_plain, byte) ? std::string(1, byte)
                                                             : escaped_byte(byte);
  return out;
}

std::vector<Parameter> parse_query(std::string_view query) {
  std::vector<Parameter> parameters;
  for (const std::string& item : split(query, '&')) {
    const Halves halves = cut(item, '=');
    parameters.push_back({decode_escapes(halves.before), decode_escapes(halves.after)});
  }
  return parameters;
}

std::string normalize_escapes(std::string_view path) {
  std::string out;
  for (size_t at = 0; at < path.size(); ++at) {
    const auto escaped = escape_at(path, at);
    const char byte = escaped.value_or(path[at]);
    // A stray "%" is escaped too, or decoding what follows it could spell a new escape.
    const bool literal = !escaped && byte > ' ' && byte < 0x7f && byte != '%';
    out += is_unreserved(byte) || literal ? std::string(1, byte) : escaped_byte(byte);
    if (escaped) at += 2;
  }
  return out;
}

Result<RequestTarget> RequestTarget::parse(std::string_view text) {
  const auto is_forbidden = [](char byte) {
    return static_cast<unsigned char>(byte) <= ' ' || byte == 0x7f || byte == '#';
  };
  if (!text.starts_with('/') || std::ranges::any_of(text, is_forbidden)) {
    return fail("the path must begin with / and hold no space, control character or #");
  }
  const std::string_view path = cut(text, '?').before;
  RequestTarget target;
  target.path_ = is_plainly_canonical(path) ? std::string(path)
                                            : resolve_segments(normalize_escapes(path), {});
  target.query_ = text.substr(path.size());
  if (target.path_.size() > kMaxPathSize)
    return fail(concat("the path is longer than ", kMaxPathSize, " bytes"));
  if (has_text(target.path_, "%00")) return fail("the path holds an encoded NUL");
  return target;
}

Strings RequestTarget::readings() const {
  Strings found = {path_};
  const auto is_disputed = [](char byte) { return byte == '%' || byte == '\\' || byte == ';'; };
  if (std::ranges::none_of(path_, is_disputed) && !has_text(path_, "//")) return found;
  const std::string once = decode_escapes(path_);
  for (const std::string& decoded : {path_, once, decode_escapes(once)}) {
    for (const std::string& slashed : {decoded, replace_all(decoded, "\\", "/")}) {
      for (int choice = 0; choice < 4; ++choice) {
        std::string reading = with_dot_segments_escaped(
            normalize_escapes(resolve_segments(slashed, {.drops_parameters = (choice & 1) != 0,
                                                         .merges_slashes = (choice & 2) != 0})));
        if (!contains(found, reading)) found.push_back(std::move(reading));
      }
    }
  }
  return found;
}

std::string parameter_as_servers_read(std::string_view name) {
  constexpr size_t kLongestKnown = 256;
  const std::string decoded =
      decode_escapes(replace_all(std::string(name.substr(0, kLongestKnown)), "+", " "));
  // Rack drops the brackets around a name.
  const size_t begin = std::min(decoded.find_first_not_of("[] "), decoded.size());
  std::string read =
      lower_case(trim(decoded.substr(begin, decoded.find_first_of("[]", begin) - begin)));
  if (!read.starts_with('$'))
    std::ranges::replace_if(read, [](char byte) { return byte == ' ' || byte == '.'; }, '_');
  return read;
}

void for_each_parameter(std::string_view query,
                        const std::function<void(const std::string&, std::string_view)>& visit) {
  while (!query.empty()) {
    const size_t end = std::min(query.find_first_of("&;"), query.size());
    if (const Halves item = cut(query.substr(0, end), '='); item.found)
      visit(parameter_as_servers_read(item.before), item.after);
    query.remove_prefix(std::min(end + 1, query.size()));
  }
}

bool is_http_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char byte) {
    return is_alphanumeric(byte) || contains(std::string_view("!#$%&'*+-.^_`|~"), byte);
  });
}

}  // namespace redoubt::net
