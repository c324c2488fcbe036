#pragma once

#include "frontends/mcp/rpc/message.h"

namespace redoubt::mcp {

// What a wrapped server may ask of the client: "sampling", "elicitation" and "roots".
class ServerGrants {
 public:
  // Each word may be several, with commas.
  static Result<ServerGrants> parse(const Strings& words);

  const Strings& names() const { return granted_; }

  // Why the server may not make this request, or nothing.
  std::string objection(const std::string& method) const;
  // Takes what is not granted out of the capabilities that a client's message declares, so that a
  // well-meaning server does not ask.
  void narrow(Message& message) const;

 private:
  void narrow(JsonValue* capabilities) const;

  Strings granted_;
};

// A name for a server that no other command shares, such as "server-filesystem-1f3a9c0e4b7d".
std::string default_server_name(const Strings& command);

}  // namespace redoubt::mcp
