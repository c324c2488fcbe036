#include "../unit/support/temporary_directory.h"
#include "base/process.h"
#include "frontends/mcp/rpc/message.h"
#include "ipc/file_stream.h"
#include "target.h"

namespace redoubt {
namespace {

// What is sent on is one line, and reads back as what was judged, by another reader too.
void fuzz_message(std::string_view input) {
  require(JsonValue::parse(mcp::remains_of(input).id).has_value());
  const auto message = mcp::Message::parse(input);
  if (!message) return;
  const std::string sent = mcp::wire_text(message->json);
  require(sent.find_first_of("\r\n") == std::string::npos);
  const auto again = mcp::Message::parse(sent);
  require(again && mcp::wire_text(again->json) == sent && again->id == message->id);
  const auto other = JsonValue::parse(sent);
  require(other && (*other)["method"].text() == message->method);
}

// Whatever a sandbox sends for `cp`, nothing is made beside the copy.
void fuzz_file_stream(std::string_view input) {
  const TemporaryDirectory host;
  ignore_failure(ipc::unpack_tree(memory_file(input).value().get(), host.path(), "copy",
                                  ipc::LinkRule::kWithinTree));
  require(host.entries().value().size() == (host.has("copy") ? 1 : 0));
}

std::string some_files() {
  using enum ipc::FileHead::Type;
  return concat(ipc::encode(ipc::FileHead{.type = kDirectory}),
                ipc::encode(ipc::FileHead{.path = "a", .type = kLink, .target = "./."}),
                ipc::encode(ipc::FileHead{.path = "bb"}), ipc::encode(ipc::FileData{"b"}),
                ipc::encode(ipc::FileHead{.path = "a/c"}), ipc::encode(ipc::FilesDone{}));
}

}  // namespace

std::vector<FuzzTarget> live_targets() {
  return {
      {"file-stream", fuzz_file_stream, {some_files()}},
      {"mcp-message",
       fuzz_message,
       {R"({"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a\ud83d","b":[1.5]}})",
        R"({"result":{"tools":[{"name":"a"}],"inputRequests":{"a":{}}},"jsonrpc":"2.0","id":"a"})"}}};
}

}  // namespace redoubt
