#include "frontends/mcp/gate_client.h"

#include <algorithm>

namespace redoubt::mcp {
namespace {

constexpr size_t kMaxNameSize = 256;

}  // namespace

Result<Judge> call_question(const Message& call, Judge::Matter matter) {
  const std::string name = call.parameters()["name"].text();
  const std::string arguments = wire_text(call.parameters()["arguments"]);
  const auto is_control = [](char byte) { return static_cast<unsigned char>(byte) < ' '; };
  if (name.empty() || name.size() > kMaxNameSize || std::ranges::any_of(name, is_control))
    return fail("a call must name its tool, in up to 256 bytes of plain text");
  if (arguments != "null" && !arguments.starts_with('{'))
    return fail("the arguments of a call must be an object");
  return Judge{
      .matter = matter, .names = {name}, .details = arguments == "null" ? "{}" : arguments};
}

std::string denied_call(const Message& call, const std::string& reason) {
  return result_message(
      call.id,
      completed(tool_result({"redoubt denied this call: " + reason}, true), call.is_stateless()));
}

}  // namespace redoubt::mcp
