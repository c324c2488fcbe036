#include "backend/microvm/wire/bridge.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>

#include <csignal>
#include <cstring>

namespace redoubt::backend {
namespace {

using namespace wire_protocol;

// TCP_NODELAY: Nagle's algorithm has already been applied on the sender's side.
void send_without_delay(const Fd& socket) {
  const int on = 1;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

}  // namespace

Bridge::Bridge(Fd wire, Link partner)
    : wire_(std::move(wire), Link::Kind::kBytesOnly),
      partner_(std::move(partner)),
      streams_(loop_, wire_, [this](uint64_t stream) { on_mark(stream); }) {}

Result<> Bridge::turn() {
  Result<> taken;
  for (bool has_more = true; has_more;) {
    taken = take_frames();
    const bool was_congested = is_congested();
    wire_.flush();
    partner_.flush();
    has_more = taken && was_congested && !is_congested();
  }
  TRY(std::move(taken));
  wire_.arm(loop_, !is_congested());
  partner_.arm(loop_, true);
  loop_.turn();
  return {};
}

Result<> Bridge::take_frames() {
  while (const auto frame = TRY(partner_.next())) {
    if (is_between_partners(*frame)) {
      wire_.pass_on(*frame);
    } else {
      TRY(take_from_partner(*frame));
    }
  }
  while (!is_congested()) {
    const auto frame = TRY(wire_.next());
    if (!frame) break;
    if (is_between_partners(*frame)) {
      partner_.pass_on(*frame);
    } else {
      TRY(take_from_wire(*frame));
    }
  }
  return {};
}

void Bridge::accept_on(Fd listener, Origin origin, std::function<Open(const Fd&)> describe) {
  ignore_failure(set_nonblocking(listener.get()));
  const int fd = listeners_.emplace_back(std::move(listener)).get();
  loop_.watch(fd, [this, fd, origin, describe = std::move(describe)] {
    Fd connection(accept4(fd, nullptr, nullptr, SOCK_CLOEXEC));
    if (!connection || !streams_.has_room()) return;
    send_without_delay(connection);
    Open request = describe(connection);
    request.stream = stream_number(origin, ++accepted_);
    streams_.open(request, std::move(connection), StreamKind::kConnection);
  });
}

Result<Fd> connect_locally(const net::IpAddress& address, uint16_t port, int type) {
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&v4.sin_addr, &address.bytes()[12], sizeof v4.sin_addr);
  std::memcpy(&v6.sin6_addr, address.bytes().data(), sizeof v6.sin6_addr);
  const auto* place =
      address.is_v4() ? reinterpret_cast<sockaddr*>(&v4) : reinterpret_cast<sockaddr*>(&v6);
  Fd made = TRY(own(socket(place->sa_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                    "cannot open a socket"));
  if (type == SOCK_STREAM) send_without_delay(made);
  // On loopback a refusal has arrived by the time the first connect returns, and the second reports
  // it.
  for (int call = 0; call < 2; ++call) {
    if (connect(made.get(), place, address.is_v4() ? sizeof v4 : sizeof v6) == 0) break;
    if (errno != EINPROGRESS && errno != EALREADY) return fail_errno("cannot connect");
  }
  return made;
}

void prepare_to_bridge() {
  for (const int number : {SIGPIPE, SIGXFSZ}) ignore_failure(signal(number, SIG_IGN));
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace redoubt::backend
