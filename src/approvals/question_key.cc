#include "approvals/question_key.h"

#include "base/crypto.h"
#include "ipc/message.h"

namespace redoubt::approvals {

ActionKey ActionKey::of(const Subject& subject, const std::string& preview) {
  // Bound by name, so that a new member cannot be left out unnoticed.
  const auto& [kind, server, over_tls, is_websocket, methods, target, operation, tools] = subject;
  // The wire encoding gives each field's length, so text cannot move from one field to the next.
  ipc::FieldWriter writer;
  writer(kind, server.host, server.port, over_tls, is_websocket, methods, target, operation, tools,
         preview);
  return {sha256_hex(writer.bytes())};
}

}  // namespace redoubt::approvals
