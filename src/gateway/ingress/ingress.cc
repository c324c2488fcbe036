#include "gateway/ingress/ingress.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "gateway/ingress/session.h"
#include "net/ip_address.h"
#include "net/sandbox_network.h"
#include "net/wildcard_socket.h"

namespace redoubt::gateway {
namespace {

constexpr int kOriginalDestination = 80;  // SO_ORIGINAL_DST, whose header clashes with libc's
constexpr int64_t kIdleDnsTimeoutMs = 30'000;

// Where the sandbox meant to connect, before the kernel redirected it. Both of loopback's own
// addresses are given as 127.0.0.1.
sockaddr_in dialled_address(int socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  if (getsockopt(socket, SOL_IP, kOriginalDestination, &address, &size) < 0) {
    getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  }
  if (address.sin_family == AF_INET6) address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return address;
}

}  // namespace

std::string Ingress::answer(std::string_view query) {
  NameServer::Reply reply = names_.answer(query);
  if (reply.new_name) parts_.authorizer.note_name(*reply.new_name);
  if (reply.unserved) parts_.spool.append(*reply.unserved);
  parts_.spool.flush();
  if (reply.is_over_limit) {
    const size_t most = names_.most_names();
    parts_.authorizer.note_overload(
        {.host = "dns",
         .port = net::kDnsPort,
         .reason = concat("more than ", most, " names have been looked up",
                          most < kMaxNames ? "; network.address_pool has no more addresses" : "")});
  }
  return std::move(reply.packet);
}

Task<> Ingress::answer_queries(Fd fd) {
  Waitable socket(parts_.scheduler, std::move(fd));
  std::string buffer(4096, '\0');
  while (true) {
    ignore_failure(co_await socket.readable());
    net::DatagramSender client;
    const std::optional<std::string_view> query = client.receive(socket.fd(), buffer);
    if (!query && errno == EAGAIN) socket.note_drained();
    const std::string reply = query ? answer(*query) : "";
    if (!reply.empty()) client.reply(socket.fd(), reply);
    co_await parts_.scheduler.yield();
  }
}

Task<> Ingress::answer_over_tcp(Fd socket, [[maybe_unused]] Budget::Share slot) {
  Connection client(parts_.scheduler, std::move(socket));
  client.socket().expire_after(kIdleDnsTimeoutMs);
  std::string unread;
  while (true) {
    const Result<std::string_view> bytes = co_await client.read();
    if (!bytes || bytes->empty()) co_return;
    unread += *bytes;
    std::string_view rest = unread;
    std::string replies;
    while (const auto query = take_dns_message(rest)) {
      const std::string reply = answer(*query);
      if (reply.empty()) co_return;
      replies += frame_dns_message(reply);
    }
    unread.erase(0, unread.size() - rest.size());
    if (!replies.empty()) client.socket().expire_after(kIdleDnsTimeoutMs);
    const Result<> written = co_await client.write(replies);
    if (!written) co_return;
  }
}

void Ingress::take_connection(Fd socket) {
  const sockaddr_in dialled = dialled_address(socket.get());
  const uint32_t address = ntohl(dialled.sin_addr.s_addr);
  const uint16_t port = ntohs(dialled.sin_port);
  const auto host = address == INADDR_LOOPBACK ? net::HostName::parse("localhost").value()
                                               : names_.name_at(address);
  gateway_protocol::FlowJudged refused{
      .host = host ? host->str() : net::IpAddress::from_v4(address).str(), .port = port};
  Budget::Share slot(connections_);
  if (!slot.grow(1)) {
    refused.reason = concat("more than ", kMaxConnections, " connections are open");
    parts_.authorizer.note_overload(std::move(refused));
    Connection(parts_.scheduler, std::move(socket)).reset_on_close();
  } else if (port == net::kDnsPort && (address == INADDR_LOOPBACK ? !is_dns_port_routed_ : !host)) {
    parts_.scheduler.start(answer_over_tcp(std::move(socket), std::move(slot)));
  } else if (host) {
    parts_.scheduler.start(
        serve(std::move(socket), {.host = *host, .port = port}, std::move(slot)));
  } else {
    refused.reason = net::kBareAddressReason;
    parts_.scheduler.start(refuse(std::move(socket), std::move(refused), std::move(slot)));
  }
}

Task<> Ingress::serve(Fd socket, Destination destination, [[maybe_unused]] Budget::Share slot) {
  co_await serve_connection(parts_, std::move(socket), std::move(destination));
}

Task<> Ingress::refuse(Fd socket, gateway_protocol::FlowJudged refused,
                       [[maybe_unused]] Budget::Share slot) {
  Connection client(parts_.scheduler, std::move(socket));
  client.reset_on_close();
  co_await parts_.authorizer.refuse(refused);
}

}  // namespace redoubt::gateway
