#include "supervisor/egress/connector.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "net/tcp_socket.h"

namespace redoubt::supervisor {
namespace {

constexpr int64_t kHeadStartMs = 250;
constexpr int64_t kConnectTimeoutMs = 30'000;
constexpr size_t kMostAddressesTried = 8;
// The supervisor may have only 1,024 descriptors, and needs some for itself.
constexpr size_t kMostAttempts = 256;
constexpr size_t kMostSockets = 512;
constexpr size_t kLongestProxyReply = 16 * size_t{1024};

// Interleaves IPv4 and IPv6, beginning with the resolver's first choice, as in RFC 8305.
std::deque<std::string> interleaved(const Strings& addresses) {
  std::array<Strings, 2> families;
  for (const std::string& address : addresses)
    families.at(has_text(address, ":") == has_text(addresses[0], ":") ? 0 : 1).push_back(address);
  std::deque<std::string> order;
  for (size_t i = 0; i < kMostAddressesTried; ++i) {
    for (const Strings& family : families) {
      if (i < family.size() && order.size() < kMostAddressesTried) order.push_back(family[i]);
    }
  }
  return order;
}

Result<> judge_proxy_reply(std::string_view head, const std::string& target) {
  const std::string_view status = cut(head, ' ').after.substr(0, 3);
  if (!head.starts_with("HTTP/1.") || !parse_unsigned(status)) return fail("its reply is not HTTP");
  if (status.starts_with('2')) return {};
  if (status == "407") {
    return fail_with_errno(
        EACCES, "it wants a login, or has rejected this one; write http://USER:PASSWORD@HOST:PORT");
  }
  return fail(concat("it refused ", target, ", with status ", status,
                     target.ends_with(":443") ? "" : "; it has to allow CONNECT to that port"));
}

}  // namespace

// Happy Eyeballs (RFC 8305): connects to whichever address answers first. Each gets a short head
// start on the next, so a dead address or family costs little.
class Connector::Attempt : public std::enable_shared_from_this<Attempt> {
 public:
  Attempt(Connector& owner, Request request)
      : owner_(owner), loop_(owner.loop_), request_(std::move(request)), dial_(request_.dial) {}
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() {
    for (const Fd& socket : sockets_) loop_.forget(socket.get());
  }

  void begin() {
    ++round_;
    untried_ = interleaved(dial_.addresses);
    reply_.clear();
    has_reached_proxy_ = false;
    after(kConnectTimeoutMs, &Attempt::time_out);
    try_next();
  }

 private:
  // Runs the step later, unless the round has ended or this attempt has been destroyed.
  void after(int64_t milliseconds, void (Attempt::*step)()) {
    loop_.after(milliseconds, [weak = weak_from_this(), round = round_, step] {
      if (const auto self = weak.lock(); self && self->round_ == round) ((*self).*step)();
    });
  }

  void watch(int socket, short events, void (Attempt::*step)(int)) {
    const auto on_ready = [weak = weak_from_this(), socket, step] {
      if (const auto self = weak.lock()) ((*self).*step)(socket);
    };
    loop_.watch(socket, on_ready, events);
  }

  Fd take(int socket) {
    const auto found = std::ranges::find(sockets_, socket, &Fd::get);
    Fd taken = std::move(*found);
    sockets_.erase(found);
    loop_.forget(socket);
    --owner_.sockets_;
    return taken;
  }

  void close_all_but(int kept) {
    for (size_t i = sockets_.size(); i-- > 0;) {
      if (sockets_[i].get() != kept) take(sockets_[i].get());
    }
  }

  void time_out() { end_round(fail_with_errno(ETIMEDOUT, "gave up waiting")); }

  // Ends the attempt, and returns false, if it is no longer allowed.
  bool is_still_allowed() {
    const Result<> allowed = request_.check();
    if (allowed) return true;
    close_all_but(-1);
    finish(Failure(allowed.error()));
    return false;
  }

  void try_next() {
    if (!is_still_allowed()) return;
    while (!untried_.empty() && (sockets_.empty() || owner_.sockets_ < kMostSockets)) {
      const auto address = net::IpAddress::parse(untried_.front());
      untried_.pop_front();
      Result<Fd> begun = address ? net::begin_connecting(*address, dial_.port) : fail("no address");
      if (!begun) {
        failure_ = begun.error();
        continue;
      }
      const int socket = sockets_.emplace_back(std::move(*begun)).get();
      ++owner_.sockets_;
      watch(socket, POLLOUT, &Attempt::take_outcome);
      break;
    }
    if (!untried_.empty()) after(kHeadStartMs, &Attempt::try_next);
    if (sockets_.empty()) finish(Failure(failure_));
  }

  void take_outcome(int socket) {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size);
    if (error != 0) {
      failure_ = fail_with_errno(error, "cannot connect").value();
      take(socket);
      return try_next();
    }
    if (!is_still_allowed()) return;
    untried_.clear();
    close_all_but(socket);
    if (dial_.through_proxy.empty()) return finish(take(socket));
    has_reached_proxy_ = true;
    const std::string& target = dial_.through_proxy[0];
    const std::string& login = dial_.proxy_login;
    const std::string request =
        concat("CONNECT ", target, " HTTP/1.1\r\nHost: ", target, "\r\n",
               login.empty() ? "" : concat("Proxy-Authorization: Basic ", to_base64(login), "\r\n"),
               "\r\n");
    if (send(socket, request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request))
      return end_round(fail("the connection failed"));
    watch(socket, POLLIN, &Attempt::read_proxy_reply);
  }

  // A byte at a time, since what follows the proxy's reply comes from the server, and is for the
  // gateway to read.
  void read_proxy_reply(int socket) {
    char byte = 0;
    long count = 0;
    while ((count = recv(socket, &byte, 1, 0)) == 1 && reply_.size() < kLongestProxyReply) {
      reply_ += byte;
      if (!reply_.ends_with("\n\r\n") && !reply_.ends_with("\n\n")) continue;
      if (!is_still_allowed()) return;
      const Result<> opened = judge_proxy_reply(reply_, dial_.through_proxy[0]);
      return opened ? finish(take(socket)) : end_round(Failure(opened.error()));
    }
    if (count < 0 && errno == EAGAIN) return;
    end_round(fail(count == 1 ? "its reply is too long" : "it closed the connection"));
  }

  // A proxy may reach another of the server's addresses.
  void end_round(const Failure& failure) {
    close_all_but(-1);
    if (!has_reached_proxy_ || dial_.through_proxy.size() <= 1 ||
        failure.value().errno_value == EACCES)
      return finish(failure);
    dial_.through_proxy.erase(dial_.through_proxy.begin());
    begin();
  }

  void finish(Result<Fd> socket) {
    ++round_;
    std::erase(owner_.running_, shared_from_this());
    const bool is_direct = dial_.through_proxy.empty();
    request_.then(is_direct ? std::move(socket) : located(std::move(socket), "the proxy"));
    owner_.start_queued();
  }

  Connector& owner_;
  EventLoop& loop_;
  Request request_;
  Dial& dial_;
  bool has_reached_proxy_ = false;
  uint64_t round_ = 0;
  std::deque<std::string> untried_;
  std::vector<Fd> sockets_;
  std::string reply_;
  Error failure_{.message = "it has no address"};
};

void Connector::connect(Request request) {
  queued_.push_back(std::move(request));
  start_queued();
}

// An attempt can end within `begin`, which comes back here.
void Connector::start_queued() {
  if (std::exchange(is_starting_, true)) return;
  while (!queued_.empty() && running_.size() < kMostAttempts) {
    const auto attempt = std::make_shared<Attempt>(*this, std::move(queued_.front()));
    queued_.pop_front();
    running_.push_back(attempt);
    attempt->begin();
  }
  is_starting_ = false;
}

}  // namespace redoubt::supervisor
