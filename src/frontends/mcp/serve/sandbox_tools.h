#pragma once

#include "client/sandboxes.h"

namespace redoubt::mcp {

// What the tools of `redoubt mcp serve` do. Their arguments have been checked, and they give the
// result of a tools/call.
class SandboxTools {
 public:
  SandboxTools(const client::Sandboxes& sandboxes, const client::LiveSandbox& sandbox)
      : host_(sandboxes.host()), state_(sandboxes.state()), sandbox_(sandbox) {}

  // Any tool but exec.
  Result<JsonObject> call(const std::string& tool, const JsonValue& arguments) const;

  Result<client::Execution> start_command(const JsonValue& arguments);
  // Waits for its end.
  static Result<JsonObject> finish_command(client::Execution& execution, std::string_view input);

 private:
  Result<Strings> read(const JsonValue& arguments) const;
  Result<Strings> write(const JsonValue& arguments) const;
  Result<Strings> list(const JsonValue& arguments) const;
  Result<Strings> diff(const JsonValue& arguments) const;

  const store::Host& host_;
  const store::State& state_;
  const client::LiveSandbox& sandbox_;
  std::string shell_;  // once it is known
};

}  // namespace redoubt::mcp
