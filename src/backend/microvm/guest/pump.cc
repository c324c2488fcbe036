#include "backend/microvm/guest/pump.h"

#include <linux/netfilter_ipv4.h>
#include <sched.h>
#include <unistd.h>

#include <cstring>
#include <ctime>

#include "backend/container/stray_packets.h"
#include "base/clock.h"
#include "base/file.h"

namespace redoubt::backend {
namespace {

using namespace wire_protocol;

constexpr int64_t kSecond = 1'000'000'000;

// The message took time to arrive, so a clock that is slightly ahead of it is left alone.
void set_clock(int64_t host_ns) {
  const int64_t lead = wall_clock_ns() - host_ns;
  if (lead >= 0 && lead < 10 * kSecond) return;
  const timespec time{.tv_sec = host_ns / kSecond, .tv_nsec = host_ns % kSecond};
  ignore_failure(clock_settime(CLOCK_REALTIME, &time));
}

// Where the sandbox meant to connect: a synthetic address, or else a routed port of localhost.
Open destination_of(const Fd& connection) {
  sockaddr_in6 local{};
  socklen_t size = sizeof local;
  getsockname(connection.get(), reinterpret_cast<sockaddr*>(&local), &size);
  if (local.sin6_family == AF_INET6)
    return {.address = INADDR_LOOPBACK, .port = ntohs(local.sin6_port)};
  sockaddr_in meant{};
  std::memcpy(&meant, &local, sizeof meant);
  getsockopt(connection.get(), SOL_IP, SO_ORIGINAL_DST, &meant, &size);
  return {.address = ntohl(meant.sin_addr.s_addr), .port = ntohs(meant.sin_port)};
}

}  // namespace

Pump::Pump(Fd wire, Fd guest_agent, Views views)
    : Bridge(std::move(wire), Link(std::move(guest_agent), Link::Kind::kWithDescriptors)),
      views_(std::move(views)),
      file_request_(kMaxFileTransfer + (4 * kKiB), '\0') {
  this->wire().send(Clock{});
  for (size_t view = 0; view < views_.size(); ++view)
    loop().watch(views_[view].get(), [this, view] { pass_file_requests(static_cast<View>(view)); });
}

void Pump::pass_file_requests(View view) {
  const int device = views_.at(static_cast<size_t>(view)).get();
  const ssize_t size = read(device, file_request_.data(), file_request_.size());
  if (size > 0) wire().send(FileMessage{view, file_request_.substr(0, size)});
}

Result<> Pump::take_from_wire(const ipc::Frame& frame) {
  if (frame.type == FileMessage::kType) {
    const FileMessage reply = TRY(ipc::decode<FileMessage>(frame));
    // The write fails if the process that made the FUSE request has been killed since.
    ignore_failure(write_all(views_.at(static_cast<size_t>(reply.view)).get(), reply.bytes));
  } else if (frame.type == Open::kType) {
    connect_to_server(TRY(ipc::decode<Open>(frame)));
  } else if (frame.type == Datagram::kType) {
    pass_answer(TRY(ipc::decode<Datagram>(frame)).bytes);
  } else if (frame.type == Resize::kType) {
    streams().resize(TRY(ipc::decode<Resize>(frame)));
  } else if (frame.type == Clock::kType) {
    set_clock(TRY(ipc::decode<Clock>(frame)).wall_ns);
  } else {
    return streams().handle(frame);
  }
  return {};
}

Result<> Pump::take_from_partner(const ipc::Frame& frame) {
  if (frame.type == Mark::kType) {
    streams().mark(TRY(ipc::decode<Mark>(frame)).stream);
    return {};
  }
  Fd fd = TRY(partner().take_descriptor());
  if (frame.type == Serve::kType) return serve(TRY(ipc::decode<Serve>(frame)).what, std::move(fd));
  const Attach attached = TRY(ipc::decode<Attach>(frame));
  streams().open({.stream = attached.stream}, std::move(fd), attached.kind);
  return {};
}

Result<> Pump::serve(Serve::What what, Fd fd) {
  using enum Serve::What;
  if (what == kNamespace) {
    is_in_sandbox_network_ = true;
    return check(setns(fd.get(), CLONE_NEWNET), "cannot join the sandbox's network");
  }
  if (what == kListener) {
    accept_on(std::move(fd), Origin::kGuest, destination_of);
  } else if (what == kDns) {
    dns_ = std::move(fd);
    loop().watch(dns_.get(), [this] { pass_query(); });
  } else {
    const int watcher = watchers_.emplace_back(std::move(fd)).get();
    loop().watch(watcher, [this, watcher] {
      if (const auto packet = read_stray_packet(watcher))
        wire().send(Stray{packet->address.str(), packet->port, packet->is_udp});
    });
  }
  return {};
}

void Pump::pass_query() {
  std::string bytes(4 * kKiB, '\0');
  Query query;
  bytes.resize(query.client.receive(dns_.get(), bytes).value_or("").size());
  if (bytes.size() < query.id.size()) return;
  std::memcpy(query.id.data(), bytes.data(), query.id.size());
  queries_[++last_query_] = query;
  std::memcpy(bytes.data(), &last_query_, sizeof last_query_);
  wire().send(Datagram{std::move(bytes)});
}

void Pump::pass_answer(std::string answer) const {
  uint16_t id = 0;
  if (answer.size() < sizeof id) return;
  std::memcpy(&id, answer.data(), sizeof id);
  const auto found = queries_.find(id);
  if (found == queries_.end()) return;
  const Query& query = found->second;
  std::memcpy(answer.data(), query.id.data(), query.id.size());
  query.client.reply(dns_.get(), answer);
}

void Pump::connect_to_server(const Open& request) {
  for (const char* text : {"127.0.0.1", "::1"}) {
    if (!is_in_sandbox_network_) break;
    if (auto made =
            connect_locally(net::IpAddress::parse(text).value_or(net::IpAddress()), request.port)) {
      streams().accept(request.stream, std::move(*made), StreamKind::kConnection);
      return;
    }
  }
  streams().refuse(request.stream);
}

}  // namespace redoubt::backend
