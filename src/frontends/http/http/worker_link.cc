#include "frontends/http/http/worker_link.h"

#include <poll.h>
#include <sys/socket.h>

#include <thread>

#include "base/clock.h"
#include "base/report.h"

namespace redoubt::http {
namespace {

// A client that can crash the worker must not make the server spin.
constexpr int64_t kLeastMsBetweenStarts = 1000;
constexpr int kExitTimeoutMs = 10'000;

}  // namespace

Result<> WorkerLink::start() {
  started_ms_ = steady_clock_ms();
  confine::Worker worker = TRY(confine::Worker::start(
      {.role = kHttpWorkerRole, .name = "the HTTP worker", .descriptors = {listener_}}));
  TRY(worker.call<WorkerReady>(setup_));
  TRY(worker.channel().send(StartAccepting{}));
  // A worker that does not read cannot block the server.
  TRY(set_nonblocking(worker.channel().fd()));
  worker_.emplace(std::move(worker));
  return {};
}

Result<> WorkerLink::open_channels(RequestThreads& threads) {
  ipc::Channel& channel = worker_->channel();
  for (const ipc::Frame& frame : TRY(channel.receive_ready())) {
    const WantChannel wanted = TRY(ipc::decode<WantChannel>(frame));
    open_connections_ = std::min(wanted.open_connections, setup_.most_connections);
    const Result<Fd> opened = threads.start();
    TRY(channel.send(NewChannel{}, opened ? std::vector{opened->get()} : std::vector<int>()));
  }
  return {};
}

Result<> WorkerLink::serve(RequestThreads& threads) {
  const Result<> served = open_channels(threads);
  if (served) return {};
  say(worker_->explain(served.error()).message);
  say_more("its connections are lost; starting another HTTP worker");
  worker_.reset();
  std::this_thread::sleep_for(
      std::chrono::milliseconds(started_ms_ + kLeastMsBetweenStarts - steady_clock_ms()));
  return or_fix(located(start(), "cannot replace the HTTP worker"), "start the server again");
}

void WorkerLink::stop() {
  if (worker_) shutdown(fd(), SHUT_WR);
}

void WorkerLink::await_exit() {
  if (worker_) wait_for(fd(), POLLRDHUP, kExitTimeoutMs);
  worker_.reset();
}

}  // namespace redoubt::http
