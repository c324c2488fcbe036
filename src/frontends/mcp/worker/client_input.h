#pragma once

#include "frontends/mcp/rpc/message.h"
#include "frontends/mcp/worker/parent_link.h"
#include "frontends/mcp/worker/streams.h"

namespace redoubt::mcp {

// What the client sends. What is not one sound message gets an error here, and goes no further.
class ClientInput {
 public:
  struct Handlers {
    std::function<void(Message)> on_message;
    std::function<void(const Remains&, const std::string& reason)> on_refused;
    // Its input has ended, though it may still read.
    std::function<void()> on_end;
  };
  ClientInput(EventLoop& loop, ParentLink& parent, Handlers handlers);

  LineReader& lines() { return lines_; }

 private:
  void take(std::string_view line);
  void refuse(const Remains& remains, const std::string& reason);

  ParentLink& parent_;
  Handlers handlers_;
  LineReader lines_;
};

}  // namespace redoubt::mcp
