#include "frontends/mcp/worker/client_input.h"

#include "base/units.h"

namespace redoubt::mcp {

ClientInput::ClientInput(EventLoop& loop, ParentLink& parent, Handlers handlers)
    : parent_(parent),
      handlers_(std::move(handlers)),
      lines_(loop, worker_protocol::kClientInputFd, kMaxMessageSize,
             {.on_line = [this](std::string_view line) { take(line); },
              .on_too_long =
                  [this](std::string_view start) {
                    refuse(remains_of(start),
                           "a message of more than " + format_bytes(kMaxMessageSize));
                  },
              .on_end = handlers_.on_end}) {}

void ClientInput::take(std::string_view line) {
  auto message = Message::parse(line);
  if (!message) return refuse(remains_of(line), message.error().message);
  handlers_.on_message(std::move(*message));
}

void ClientInput::refuse(const Remains& remains, const std::string& reason) {
  handlers_.on_refused(remains, reason);
  parent_.send_to_client(error_message(remains.is_response ? "null" : remains.id, remains.code,
                                       "redoubt refused this: it is " + reason));
}

}  // namespace redoubt::mcp
