#include "gateway/examine/git_request.h"

#include <algorithm>

#include "base/result.h"

namespace redoubt::gateway {
namespace {

constexpr size_t kLengthSize = 4;
constexpr size_t kLongestRefName = 1024;
constexpr size_t kMaxOptions = 64;

// Takes the next packet line. A flush, or another line of a length alone, gives nothing.
Result<std::optional<std::string_view>> take_line(std::string_view& rest, bool only_flush) {
  const auto length = parse_unsigned(rest.substr(0, kLengthSize), 16);
  if (!length || rest.size() < std::max<uint64_t>(*length, kLengthSize) ||
      (only_flush && *length != 0 && *length <= kLengthSize))
    return fail("it is cut short");
  std::string_view line = rest.substr(0, std::max<uint64_t>(*length, kLengthSize));
  rest.remove_prefix(line.size());
  if (*length < kLengthSize) return std::nullopt;
  if (line.ends_with('\n')) line.remove_suffix(1);
  return line.substr(kLengthSize);
}

// Empty for the id of all zeros, which stands for no object.
Result<std::string> parse_id(std::string_view text) {
  if ((text.size() != 40 && text.size() != 64) ||
      text.find_first_not_of("0123456789abcdef") != std::string_view::npos)
    return fail("not an object id");
  return std::string(text.find_first_not_of('0') == std::string_view::npos ? "" : text);
}

// As git check-ref-format has it, so that no name is another's second spelling.
bool is_ref_name(std::string_view name) {
  const auto is_forbidden = [](char byte) {
    return static_cast<unsigned char>(byte) <= ' ' || has_text("~^:?*[\\\x7f", {&byte, 1});
  };
  return name.starts_with("refs/") && name.size() <= kLongestRefName && !name.ends_with('/') &&
         !name.ends_with('.') && std::ranges::none_of(name, is_forbidden) &&
         !has_text(name, "..") && !has_text(name, "//") && !has_text(name, "/.") &&
         !has_text(name, "@{");
}

Result<net::PushedRef> parse_command(std::string_view line) {
  const Halves first = cut(line, ' ');
  const Halves second = cut(first.after, ' ');
  if (!is_ref_name(second.after)) return fail("not a ref");
  return net::PushedRef{std::string(second.after), TRY(parse_id(first.before)),
                        TRY(parse_id(second.before))};
}

Result<net::PushFacts> parse_push(std::string_view rest, bool is_whole) {
  net::PushFacts push{.is_understood = true};
  bool has_options = false;
  while (const auto line = TRY(take_line(rest, true))) {
    if (line->starts_with("shallow ")) continue;
    const Halves command = cut(*line, '\0');
    has_options = has_options || has_text(command.after, "push-options");
    if (push.updates.size() == net::kMaxPushedRefs) return fail("too many refs");
    push.updates.push_back(TRY(parse_command(command.before)));
  }
  while (has_options) {
    const auto option = TRY(take_line(rest, true));
    if (!option) break;
    if (push.options.size() == kMaxOptions || option->size() > kLongestRefName)
      return fail("too many options");
    push.options.emplace_back(*option);
  }
  // A server might find more commands in anything else.
  const bool ends_here = rest.empty() && is_whole;
  if (!ends_here && (push.updates.empty() || !rest.starts_with("PACK"))) return fail("not a pack");
  return push;
}

}  // namespace

net::PushFacts read_push(std::string_view start, bool is_whole) {
  return parse_push(start, is_whole).value_or(net::PushFacts());
}

bool is_fetch_request(std::string_view body) {
  if (body.empty()) return false;
  while (!body.empty()) {
    if (!take_line(body, false)) return false;
  }
  return true;
}

}  // namespace redoubt::gateway
