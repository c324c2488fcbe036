#include "frontends/http/worker/worker.h"

#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

#include "confine/worker.h"
#include "frontends/http/worker/connection.h"

namespace redoubt::http {
namespace {

constexpr int kListenerFd = confine::kWorkerChannelFd + 1;
// The buffers of a connection come to less than 1 MiB, and there are at most 1,024.
constexpr uint64_t kWorkerMemory = 1024 * kMiB;
constexpr int64_t kAcceptPauseMs = 50;

// At the limit, a new connection takes the place of the one that has waited longest for an
// authenticated request, so those who say nothing keep nobody out.
class ConnectionPool {
 public:
  // `tls` may be null.
  ConnectionPool(asio::io_context& context, ipc::Channel& server, Fd hang_ups, size_t most,
                 asio::ssl::context* tls)
      : server_(server),
        most_(most),
        tls_(tls),
        acceptor_(context, asio::generic::stream_protocol(AF_UNSPEC, 0), kListenerFd),
        accept_pause_(context.get_executor()),
        server_events_(context, server.fd()),
        hang_ups_(context, hang_ups.release()) {}
  ConnectionPool(const ConnectionPool&) = delete;
  ConnectionPool& operator=(const ConnectionPool&) = delete;
  ~ConnectionPool() { server_events_.release(); }

  void start() {
    accept_next();
    await_server();
    await_hang_ups();
  }

 private:
  void accept_next() {
    acceptor_.async_accept([this](const error_code& error, Socket socket) {
      if (!acceptor_.is_open()) return;
      if (error) {
        accept_pause_.start(kAcceptPauseMs, [this] { accept_next(); });
        return;
      }
      if (make_room()) add(std::move(socket));
      accept_next();
    });
  }

  bool make_room() {
    if (open_.size() < most_) return true;
    const auto oldest = std::ranges::min_element(
        open_, {}, [](const auto& entry) { return entry.second->waiting_since(); });
    if (oldest->second->waiting_since() == Connection::Clock::time_point::max()) return false;
    oldest->second->close();
    return true;
  }

  void add(Socket socket) {
    const uint64_t id = ++last_id_;
    epoll_event event{.events = EPOLLRDHUP | EPOLLONESHOT, .data = {.u64 = id}};
    if (epoll_ctl(hang_ups_.native_handle(), EPOLL_CTL_ADD, socket.native_handle(), &event) < 0)
      return;
    Connection::Owner owner{.want_channel = [this, id] { want_channel(id); },
                            .forget = [this, id] { forget(id); }};
    open_[id] = std::make_shared<Connection>(std::move(socket), tls_, std::move(owner));
    open_[id]->start();
  }

  void forget(uint64_t id) {
    std::erase(awaiting_channel_, id);
    open_.erase(id);
  }

  // Asio cannot wait for EPOLLRDHUP, which shows a hang-up even behind input that is not yet read.
  void await_hang_ups() {
    hang_ups_.async_wait(Descriptor::wait_read, [this](const error_code& error) {
      if (error) return;
      for (epoll_event event{}; epoll_wait(hang_ups_.native_handle(), &event, 1, 0) == 1;) {
        const uint64_t id = event.data.u64;
        if (open_.contains(id)) open_.at(id)->note_hang_up();
      }
      await_hang_ups();
    });
  }

  void want_channel(uint64_t id) {
    awaiting_channel_.push_back(id);
    ask_for_channel();
  }

  // Not Channel::send, since the seccomp filter has no sendmsg. If the server has gone,
  // await_server finds that out.
  void ask_for_channel() {
    if (awaiting_channel_.empty() || std::exchange(has_asked_, true)) return;
    ignore_failure(write_all(server_.fd(), ipc::encode(WantChannel{open_.size()})));
  }

  void await_server() {
    server_events_.async_wait(Descriptor::wait_read, [this](const error_code& error) {
      if (error || !server_.receive<NewChannel>()) {
        stop();
        return;
      }
      std::vector<Fd> channels = server_.take_descriptors();
      has_asked_ = false;
      if (!awaiting_channel_.empty()) {
        const std::shared_ptr<Connection> next = open_.at(awaiting_channel_.front());
        awaiting_channel_.pop_front();
        next->take_channel(channels.empty() ? Fd() : std::move(channels[0]));
      }
      ask_for_channel();
      await_server();
    });
  }

  // The event loop returns once nothing is left to wait for.
  void stop() {
    acceptor_.close();
    accept_pause_.cancel();
    hang_ups_.close();
    for (const auto& [id, connection] : std::map(open_)) connection->stop();
  }

  using Descriptor = asio::posix::stream_descriptor;

  ipc::Channel& server_;
  const size_t most_;
  asio::ssl::context* const tls_;
  asio::basic_socket_acceptor<asio::generic::stream_protocol> acceptor_;
  Timeout accept_pause_;
  Descriptor server_events_;
  Descriptor hang_ups_;  // an epoll instance
  std::map<uint64_t, std::shared_ptr<Connection>> open_;
  std::deque<uint64_t> awaiting_channel_;
  uint64_t last_id_ = 0;
  bool has_asked_ = false;
};

Result<> serve_clients(ipc::Channel& server) {
  const WorkerSetup setup = TRY(server.receive<WorkerSetup>());
  // Before the confinement, since OpenSSL reads its configuration file.
  std::optional<asio::ssl::context> tls;
  if (!setup.key.path.empty()) tls.emplace(TRY(load_server_tls(setup)));
  TRY(confine::confine_worker(
      {.filter = confine::SyscallFilter::kStreams, .memory_bytes = kWorkerMemory}));

  asio::io_context context(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE);
  ConnectionPool pool(context, server, TRY(own(epoll_create1(0), "cannot watch for hang-ups")),
                      setup.most_connections, tls ? &*tls : nullptr);
  TRY(write_all(server.fd(), ipc::encode(WorkerReady{})));
  TRY(server.receive<StartAccepting>());
  pool.start();
  context.run();
  return {};
}

}  // namespace

int run_http_worker() {
  ipc::Channel server = confine::begin_worker("redoubt-http");
  const Result<> served = serve_clients(server);
  if (!served)
    ignore_failure(write_all(server.fd(), ipc::encode(ipc::Failed::from(served.error()))));
  return served ? 0 : 1;
}

}  // namespace redoubt::http
