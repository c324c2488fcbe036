#pragma once

#include <deque>
#include <memory>

#include "base/event_loop.h"
#include "supervisor/egress/dial_planner.h"

namespace redoubt::supervisor {

// Makes the TCP connections that are passed to the gateway. One through a proxy has had its CONNECT
// answered, so that the gateway cannot ask the proxy for another place.
class Connector {
 public:
  struct Request {
    Dial dial;
    std::function<Result<>()>
        check;  // called before each connect, and at each step of a proxy's CONNECT
    std::function<void(Result<Fd>)> then;  // not called once the connector has gone
  };
  explicit Connector(EventLoop& loop) : loop_(loop) {}

  void connect(Request request);

 private:
  class Attempt;
  void start_queued();

  EventLoop& loop_;
  std::deque<Request> queued_;
  std::vector<std::shared_ptr<Attempt>> running_;
  size_t sockets_ = 0;
  bool is_starting_ = false;
};

}  // namespace redoubt::supervisor
