#include "gateway/examine/tool_calls.h"

#include <algorithm>

#include "base/file.h"
#include "gateway/examine/json_walk.h"

namespace redoubt::gateway {
namespace {

constexpr size_t kSmallBody = 64 * kKiB;
constexpr size_t kLongestToolName = 256;
constexpr size_t kLargestWithArguments = kMiB;
constexpr std::string_view kCallMethod = "tools/call";

// Go takes any case for a key, and a long s for an s.
bool is_key(const std::string& key, std::string_view wanted) {
  return equal_ignoring_case(replace_all(key, "\xc5\xbf", "s"), wanted);
}

// In any spelling or encoding that JSON has.
bool may_name_the_method(std::string_view body) {
  for (size_t at = 0; (at = body.find("\\u00", at)) != std::string_view::npos; ++at) {
    const auto code = parse_unsigned(body.substr(at + 2, 4), 16);
    if (code && contains(kCallMethod, static_cast<char>(*code))) return true;
  }
  return has_text(body, kCallMethod) || has_text(body, "tools\\/call") ||
         has_text(body.substr(0, kJsonSniffSize), {"\0", 1});
}

bool is_arguments(const Strings& path) {
  return path.size() == 2 && is_key(path[0], "params") && is_key(path[1], "arguments");
}

// What one object at the top says, with each repeated key counted.
struct Message {
  bool is_call = false;
  Strings names;
  size_t argument_objects = 0;
  std::string arguments;

  void take(const JsonVisit& value) {
    const Strings& path = value.path;
    if (path.size() == 1 && is_key(path[0], "method") && value.text == kCallMethod) is_call = true;
    if (path.size() != 2 || !is_key(path[0], "params")) return;
    if (is_key(path[1], "name") && names.size() < 2) names.emplace_back(value.text);
    if (is_key(path[1], "arguments") && value.kind == JsonVisit::Kind::kObjectBegins)
      ++argument_objects;
  }

  // Of a repeated key, the last value is kept, but an object is never lost to another type.
  void take_arguments(std::string_view json) {
    if (json.starts_with('{') || !arguments.starts_with('{')) arguments = json;
  }

  std::string name() const {
    const bool is_clear = names.size() == 1 && argument_objects <= 1 &&
                          names[0].size() <= kLongestToolName && !has_text(names[0], {"\0", 1});
    return is_clear ? names[0] : "";
  }
};

}  // namespace

bool may_call_tools(const net::MessageHead& request) {
  if (request.method != "POST" || request.framing == net::Framing::kNoBody) return false;
  const net::Headers& headers = request.headers;
  if (!headers.values("mcp-session-id").empty() ||
      !headers.values("mcp-protocol-version").empty() ||
      cut(request.target, '?').before.ends_with("/mcp"))
    return true;
  return request.framing == net::Framing::kLength && request.length <= kSmallBody &&
         headers.values("expect").empty() &&
         has_text(join(headers.values("content-type"), ""), "json");
}

bool has_odd_charset(const net::Headers& headers) {
  std::string type = lower_case(join(headers.values("content-type"), ";"));
  std::erase_if(type, [](char byte) { return has_text(" \t\"'-_", {&byte, 1}); });
  return std::ranges::any_of(split(type, ';'), [](const std::string& parameter) {
    return has_text(parameter, "charset") &&
           !contains(Strings{"charset=utf8", "charset=usascii", "charset=iso88591"}, parameter);
  });
}

bool may_be_json(std::string_view start) {
  using namespace std::string_view_literals;
  for (const std::string_view mark : {"\xef\xbb"sv, "\xff\xfe"sv, "\xfe\xff"sv, "\0\0\xfe\xff"sv}) {
    if (start.starts_with(mark)) return true;
  }
  // In UTF-32 and UTF-16, zeros come first. So they do in gRPC, whose streams must not be buffered.
  const size_t zeros = std::min(start.find_first_not_of('\0'), start.size());
  const bool is_aligned = zeros <= 1 || (zeros == 3 && start.size() > 4 && start[4] == '\0');
  return is_aligned && zeros < start.size() && has_text("{[ \t\r\n", start.substr(zeros, 1));
}

std::vector<net::ToolCall> find_tool_calls(std::string_view body) {
  if (!may_be_json(body) || !may_name_the_method(body)) return {};
  std::vector<net::ToolCall> calls;
  Message message;
  const auto visit = [&](const JsonVisit& value) {
    message.take(value);
    if (!value.path.empty() || value.kind != JsonVisit::Kind::kObjectEnds) return;
    if (message.is_call && calls.size() <= net::kMaxToolCalls)
      calls.push_back({message.name(), std::move(message.arguments)});
    message = {};
  };
  const JsonTaps taps{.wants_copy =
                          [&](const Strings& path) {
                            return body.size() <= kLargestWithArguments && is_arguments(path);
                          },
                      .take_copy = [&](std::string_view json) { message.take_arguments(json); }};
  if (!walk_json(body, visit, taps)) return {net::ToolCall()};
  return calls;
}

}  // namespace redoubt::gateway
