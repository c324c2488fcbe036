#pragma once

#include <functional>
#include <memory>
#include <utility>

#include <boost/asio/steady_timer.hpp>

namespace redoubt::http {

// A timer whose action never runs once it has been cancelled, restarted or destroyed. Asio's own
// may still run a handler that was already queued.
class Timeout {
 public:
  explicit Timeout(const boost::asio::any_io_executor& executor) : timer_(executor) {}

  void start(int64_t milliseconds, std::function<void()> action) {
    action_ = std::make_shared<std::function<void()>>(std::move(action));
    timer_.expires_after(std::chrono::milliseconds(milliseconds));
    timer_.async_wait([weak = std::weak_ptr(action_)](const boost::system::error_code& /*error*/) {
      if (const auto due = weak.lock()) (*due)();
    });
  }
  void cancel() {
    action_.reset();
    timer_.cancel();
  }

 private:
  boost::asio::steady_timer timer_;
  std::shared_ptr<std::function<void()>> action_;
};

}  // namespace redoubt::http
