#include "frontends/http/http/request_threads.h"

#include <pthread.h>
#include <sys/socket.h>

#include <memory>

namespace redoubt::http {
namespace {

constexpr std::chrono::seconds kClosingTimeout{30};

struct ThreadStart {
  RequestThreads* threads;
  Fd channel;
};

}  // namespace

Result<Fd> RequestThreads::start() {
  const std::lock_guard lock(mutex_);
  if (channels_.size() >= most_) return fail(ErrorKind::kOverloaded, "too many requests");
  FdPair ends = TRY(make_socket_pair());
  const int channel = ends.first.get();
  // Not a std::thread, which throws where there can be no more.
  auto* start = new ThreadStart{this, std::move(ends.first)};
  pthread_t thread{};
  if (const int error = pthread_create(&thread, nullptr, run_thread, start); error != 0) {
    delete start;
    return fail_with_errno(error, "cannot start a thread");
  }
  pthread_detach(thread);
  channels_.insert(channel);
  return std::move(ends.second);
}

void* RequestThreads::run_thread(void* start) {
  const std::unique_ptr<ThreadStart> own(static_cast<ThreadStart*>(start));
  RequestThreads& threads = *own->threads;
  const int channel = own->channel.get();
  if (RoundTrip trip(channel); trip.read_head()) threads.handler_(trip);
  const std::lock_guard lock(threads.mutex_);
  threads.channels_.erase(channel);
  threads.one_ended_.notify_all();
  return nullptr;
}

bool RequestThreads::close_all() {
  std::unique_lock lock(mutex_);
  for (const int channel : channels_) shutdown(channel, SHUT_RD);
  return one_ended_.wait_for(lock, kClosingTimeout, [this] { return channels_.empty(); });
}

}  // namespace redoubt::http
