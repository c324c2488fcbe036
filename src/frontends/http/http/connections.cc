#include "frontends/http/http/connections.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <memory>

#include "base/clock.h"

namespace redoubt::http {
namespace {

constexpr int64_t kIdleTimeoutMs = 120'000;
constexpr useconds_t kAcceptPauseUs = 50'000;
constexpr std::chrono::seconds kEvictionTimeout{1};
constexpr std::chrono::seconds kClosingTimeout{30};

struct ThreadStart {
  ClientConnections* connections;
  Fd socket;
};

}  // namespace

ClientConnections::ClientConnections(size_t most, SSL_CTX* tls, Handler handler)
    : most_(most), tls_(tls), handler_(std::move(handler)) {}

void ClientConnections::accept_from(int listener) {
  Fd socket(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  const int fd = socket.get();
  if (!socket && (errno == EMFILE || errno == ENFILE)) usleep(kAcceptPauseUs);
  if (!socket || !admit(fd)) return;
  const int on = 1;
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  // Not a std::thread, which throws where there can be no more.
  auto* start = new ThreadStart{this, std::move(socket)};
  if (pthread_t thread{}; pthread_create(&thread, nullptr, run_thread, start) == 0) {
    pthread_detach(thread);
  } else {
    forget(fd);
    delete start;
  }
}

void* ClientConnections::run_thread(void* start) {
  const std::unique_ptr<ThreadStart> own(static_cast<ThreadStart*>(start));
  own->connections->converse(own->socket.get());
  own->connections->forget(own->socket.get());
  return nullptr;
}

bool ClientConnections::admit(int fd) {
  std::unique_lock lock(mutex_);
  if (open_.size() >= most_) {
    auto oldest = open_.end();
    for (auto at = open_.begin(); at != open_.end(); ++at) {
      if (at->second != 0 && (oldest == open_.end() || at->second < oldest->second)) oldest = at;
    }
    if (oldest == open_.end()) return false;
    shutdown(oldest->first, SHUT_RDWR);
    oldest->second = 0;
    if (!one_closed_.wait_for(lock, kEvictionTimeout, [this] { return open_.size() < most_; }))
      return false;
  }
  open_[fd] = ++last_place_;
  return true;
}

void ClientConnections::converse(int fd) {
  auto socket = ClientSocket::accept(fd, tls_, steady_clock_ms() + kHeadTimeoutMs);
  if (!socket) return;
  std::string unread;
  for (bool is_usable = true; is_usable;) {
    if (unread.empty() && !socket->read(unread, steady_clock_ms() + kIdleTimeoutMs)) return;
    RoundTrip trip(*socket, unread);
    if (const auto read = trip.read_head(); !read) {
      trip.reply_error(read.error());
      break;
    }
    handler_(trip, [&] { note_waiting(fd, false); });
    note_waiting(fd, true);
    is_usable = trip.leaves_connection_usable();
  }
  socket->linger();
}

void ClientConnections::note_waiting(int fd, bool is_waiting) {
  const std::lock_guard lock(mutex_);
  open_[fd] = is_waiting ? ++last_place_ : 0;
}

void ClientConnections::forget(int fd) {
  const std::lock_guard lock(mutex_);
  open_.erase(fd);
  one_closed_.notify_all();
}

size_t ClientConnections::count() {
  const std::lock_guard lock(mutex_);
  return open_.size();
}

bool ClientConnections::close_all() {
  std::unique_lock lock(mutex_);
  for (const auto& [fd, place] : open_) shutdown(fd, SHUT_RD);
  return one_closed_.wait_for(lock, kClosingTimeout, [this] { return open_.empty(); });
}

}  // namespace redoubt::http
