#pragma once

#include <functional>
#include <memory>

#include "base/event_loop.h"
#include "base/fd.h"

namespace redoubt {

// Does what may block on threads of its own, and brings the results to the event loop.
class Background {
 public:
  static Result<std::unique_ptr<Background>> create(EventLoop& loop);
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background();

  // A job may outlive this object, so it must own all that it uses. It returns a continuation,
  // which is called on the event loop unless this object has been destroyed.
  using Sequel = std::function<void()>;
  void run(std::function<Sequel()> job);

 private:
  struct Mailbox;
  Background(EventLoop& loop, std::shared_ptr<Mailbox> mailbox)
      : loop_(loop), mailbox_(std::move(mailbox)) {}
  void deliver();

  EventLoop& loop_;
  std::shared_ptr<Mailbox> mailbox_;
};

}  // namespace redoubt
