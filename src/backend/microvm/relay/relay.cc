#include "backend/microvm/relay/relay.h"

#include <netinet/in.h>
#include <unistd.h>

#include <array>

#include "base/clock.h"
#include "net/loopback.h"
#include "net/sandbox_network.h"

namespace redoubt::backend {
namespace {

using namespace wire_protocol;

constexpr size_t kMaxBacklog = 4 * kMiB;
constexpr size_t kMaxDatagram = 4 * kKiB;
constexpr int64_t kClockPeriodMs = 5000;
constexpr int64_t kSizePeriodMs = 50;

}  // namespace

Result<std::vector<FileServer>> open_views(const Directory& root,
                                           const std::optional<confine::IdMap>& ids) {
  std::vector<FileServer> views;
  for (const View view : {View::kFixed, View::kChanging})
    views.emplace_back(TRY(root.subdirectory("")), view, ids);
  if (auto layer = root.subdirectory(std::string(kLayerPath).substr(1)))
    views.emplace_back(std::move(*layer), View::kLayer, ids);
  return views;
}

Relay::Relay(Fd wire, Link supervisor, std::vector<FileServer> views,
             std::vector<uint16_t> routed_ports, Connector connect, net::AddressPool pool)
    : Bridge(std::move(wire), std::move(supervisor)),
      views_(std::move(views)),
      routed_ports_(std::move(routed_ports)),
      connect_(std::move(connect)),
      pool_(pool) {}

Result<> Relay::publish(uint16_t port) {
  for (Fd& listener : TRY(net::listen_on_localhost(port))) {
    accept_on(std::move(listener), Origin::kPublisher,
              [port](const Fd& /*connection*/) { return Open{.port = port}; });
  }
  return {};
}

// Backpressure: a guest that does not read its replies has no more requests read until it does.
bool Relay::is_congested() const {
  return backlog() > kMaxBacklog;
}

Result<> Relay::take_from_wire(const ipc::Frame& frame) {
  switch (frame.type) {
    case Open::kType:
      return open(TRY(ipc::decode<Open>(frame)));
    case FileMessage::kType:
      return serve_file(TRY(ipc::decode<FileMessage>(frame)));
    case Datagram::kType:
      return ask_dns(TRY(ipc::decode<Datagram>(frame)));
    case Stray::kType:
      return repeat_stray(TRY(ipc::decode<Stray>(frame)));
    case Clock::kType:
      if (std::exchange(guest_is_up_, true)) return fail("the guest has reported its start twice");
      tell_time();
      return {};
    default:
      return streams().handle(frame);
  }
}

Result<> Relay::take_from_partner(const ipc::Frame& frame) {
  if (frame.type == Expose::kType) return publish(TRY(ipc::decode<Expose>(frame)).port);
  const Attach offer = TRY(ipc::decode<Attach>(frame));
  offers_[offer.stream] = {TRY(partner().take_descriptor()), offer.kind};
  return {};
}

void Relay::on_mark(uint64_t stream) {
  if (origin_of(stream) == Origin::kSupervisor) partner().send(Mark{stream});
}

Result<> Relay::open(const Open& request) {
  if (auto offer = offers_.extract(request.stream)) {
    streams().accept(request.stream, std::move(offer.mapped().fd), offer.mapped().kind);
    if (!watches_terminals_) watch_terminals();
    return {};
  }
  if (origin_of(request.stream) != Origin::kGuest || streams().has(request.stream))
    return fail("the guest has opened a stream whose number is not its own");
  const bool leads_to_gateway =
      pool_.contains(request.address) ||
      (request.address == INADDR_LOOPBACK && contains(routed_ports_, request.port));
  if (!leads_to_gateway && request.port != net::kDnsPort)
    return fail("the guest has asked for a connection that bypasses the gateway");
  // Whichever other DNS server the sandbox asked for, it gets the gateway.
  const uint32_t address = leads_to_gateway ? request.address : net::kGatewayAddress;
  if (streams().has_room()) {
    if (auto made = connect_(net::IpAddress::from_v4(address), request.port, SOCK_STREAM)) {
      streams().accept(request.stream, std::move(*made), StreamKind::kConnection);
      return {};
    }
  }
  streams().refuse(request.stream);
  return {};
}

Result<> Relay::serve_file(const FileMessage& request) {
  const auto view = static_cast<size_t>(request.view);
  if (view >= views_.size() || request.bytes.size() > 2 * kMaxFileTransfer)
    return fail("received a malformed request for a file");
  std::string reply = TRY(views_[view].answer(request.bytes));
  if (!reply.empty()) wire().send(FileMessage{request.view, std::move(reply)});
  return {};
}

// As on any network, a query that cannot be sent now is lost.
Result<> Relay::ask_dns(const Datagram& query) {
  if (query.bytes.size() > kMaxDatagram) return fail("received an overlong DNS query");
  if (!dns_) {
    dns_ = connect_(net::IpAddress::from_v4(net::kGatewayAddress), net::kDnsPort, SOCK_DGRAM)
               .value_or(Fd());
    if (!dns_) return {};
    loop().watch(dns_.get(), [this] {
      std::array<char, kMaxDatagram> answer;
      const ssize_t size = read(dns_.get(), answer.data(), answer.size());
      if (size > 0) wire().send(Datagram{std::string(answer.data(), size)});
    });
  }
  ignore_failure(write(dns_.get(), query.bytes.data(), query.bytes.size()));
  return {};
}

// Repeats the guest's attempt in the relay's network, where it gets no further than loopback, and
// the supervisor records it.
Result<> Relay::repeat_stray(const Stray& stray) const {
  const auto address = net::IpAddress::parse(stray.address);
  if (!address) return fail("received a malformed address");
  const auto socket = connect_(*address, stray.port, stray.is_udp ? SOCK_DGRAM : SOCK_STREAM);
  if (socket && stray.is_udp) ignore_failure(write(socket->get(), "", 1));
  return {};
}

// The guest's clock stands still while the host sleeps.
void Relay::tell_time() {
  if (!is_congested()) wire().send(Clock{wall_clock_ns()});
  loop().after(kClockPeriodMs, [this] { tell_time(); });
}

// Polls the window size, since the kernel sends SIGWINCH only to a terminal's foreground process
// group.
void Relay::watch_terminals() {
  watches_terminals_ = streams().has_terminals();
  if (!watches_terminals_) return;
  streams().send_new_sizes();
  loop().after(kSizePeriodMs, [this] { watch_terminals(); });
}

}  // namespace redoubt::backend
