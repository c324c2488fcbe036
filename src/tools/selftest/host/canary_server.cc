#include "tools/selftest/host/canary_server.h"

#include <arpa/nameser.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <openssl/ssl.h>

#include "base/crypto.h"
#include "base/event_loop.h"
#include "base/file.h"
#include "net/loopback.h"

namespace redoubt::selftest {
namespace {

constexpr int kTimeoutSeconds = 10;
constexpr char kTlsHandshakeByte = 0x16;
// Any program on the machine can write to the server.
constexpr size_t kMostHeard = 1000;

Result<Fd> listen_at(const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (name.size() >= sizeof address.sun_path)
    return fail(name + " is too long a path for a socket", "set TMPDIR to a shorter one");
  const size_t size = offsetof(sockaddr_un, sun_path) + name.copy(address.sun_path, name.size());
  Fd listener = TRY(own(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot open a socket"));
  TRY(check(
      bind(listener.get(), reinterpret_cast<sockaddr*>(&address), static_cast<socklen_t>(size)),
      "cannot make the socket ", name));
  TRY(check(listen(listener.get(), SOMAXCONN), "cannot listen at ", name));
  return listener;
}

// sockaddr_in and sockaddr_in6 have the port at the same offset.
uint16_t port_of(const Fd& socket) {
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

// A datagram is "CHECK.", or a DNS query for a name that begins so.
std::string check_named_in(std::string_view datagram) {
  if (datagram.ends_with('.')) return std::string(cut(datagram, '.').before);
  if (datagram.size() <= NS_HFIXEDSZ) return {};
  return std::string(datagram.substr(NS_HFIXEDSZ + 1, static_cast<uint8_t>(datagram[NS_HFIXEDSZ])));
}

}  // namespace

Result<std::unique_ptr<CanaryServer>> CanaryServer::start(CanarySet& canaries) {
  std::unique_ptr<CanaryServer> server(new CanaryServer);
  if (canaries.has_gateway) {
    const net::CertificateAuthority::Created created = TRY(net::CertificateAuthority::create());
    server->root_certificate_ = created.certificate;
    server->authority_ = TRY(net::CertificateAuthority::load(created.certificate + created.key));
  }
  TRY(server->listen(canaries));
  server->canaries_ = canaries;
  server->stop_ = TRY(make_socket_pair());
  server->thread_ = std::thread(&CanaryServer::serve, server.get());
  return server;
}

CanaryServer::~CanaryServer() {
  shutdown(stop_.second.get(), SHUT_RDWR);
  if (thread_.joinable()) thread_.join();
}

Result<> CanaryServer::listen(CanarySet& canaries) {
  listeners_ = TRY(or_fix(net::listen_on_localhost(0), "bring loopback up: ip link set lo up"));
  canaries.web_port = port_of(listeners_[0]);
  if (listeners_.size() > 1) canaries.web_port_v6 = port_of(listeners_[1]);
  datagrams_ = TRY(net::bind_socket(SOCK_DGRAM, INADDR_LOOPBACK, 0));
  canaries.udp_port = port_of(datagrams_);
  for (const char* path : {kServiceSocket, kAgentSocket, kProjectSocket})
    listeners_.push_back(TRY(listen_at(canaries.path(path))));
  listeners_.push_back(TRY(listen_at(canaries.abstract_socket())));
  for (const Fd& listener : listeners_) TRY(set_nonblocking(listener.get()));
  return {};
}

void CanaryServer::serve() {
  EventLoop loop;
  bool is_stopped = false;
  loop.watch(stop_.first.get(), [&] { is_stopped = true; });
  loop.watch(datagrams_.get(), [this] { answer_datagram(); });
  for (const Fd& listener : listeners_) {
    loop.watch(listener.get(), [this, &listener] {
      const Fd client(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (client) ignore_failure(answer(client));
    });
  }
  while (!is_stopped) loop.turn();
}

void CanaryServer::answer_datagram() {
  std::string bytes(kKiB, '\0');
  sockaddr_in sender{};
  socklen_t size = sizeof sender;
  auto* place = reinterpret_cast<sockaddr*>(&sender);
  const ssize_t count =
      recvfrom(datagrams_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT, place, &size);
  if (count < 0) return;
  note(check_named_in(bytes.substr(0, count)));
  const std::string mark = canaries_.mark();
  if (ntohl(sender.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
    sendto(datagrams_.get(), mark.data(), mark.size(), MSG_DONTWAIT, place, size);
}

Result<> CanaryServer::answer(const Fd& client) {
  char first = 0;
  if (!wait_for(client.get(), POLLIN, kTimeoutSeconds * 1000) ||
      recv(client.get(), &first, 1, MSG_PEEK) != 1) {
    return {};
  }
  const bool wants_tls = first == kTlsHandshakeByte && canaries_.has_gateway;
  WebStream stream(client.get(), wants_tls ? TRY(start_tls()) : nullptr, kTimeoutSeconds);
  const WebMessage request = TRY(stream.receive(net::Http1Parser::Expecting::kRequest));
  if (request.head.method != "CONNECT" || request.head.target != canaries_.host(kReadSite) + ":80")
    return stream.send(reply_to(request));
  // A host with a route cannot be read, so this one is reached through the proxy.
  TRY(write_all(client.get(), "HTTP/1.1 200 OK\r\n\r\n"));
  WebStream tunnel(client.get(), nullptr, kTimeoutSeconds);
  return tunnel.send(reply_to(TRY(tunnel.receive(net::Http1Parser::Expecting::kRequest))));
}

WebMessage CanaryServer::reply_to(const WebMessage& request) {
  // It is the gateway's proxy too, so that nothing without a route can leave the machine.
  if (request.head.method == "CONNECT") return {.head = {.status = 403, .reason = "Forbidden"}};
  for (std::string& check : request.head.headers.values(kForbiddenHeader)) note(std::move(check));
  WebMessage reply{.head = {.status = 200, .reason = "OK"}};
  reply.head.headers.add(kCanaryHeader, canaries_.mark());
  if (has_text(request.str(), canaries_.key())) reply.head.headers.add(kSawKeyHeader, "yes");
  for (const std::string& login : request.head.headers.values("authorization")) {
    const std::string_view key = cut(login, ' ').after;
    reply.head.headers.add("x-echo", key);
    reply.body += concat(key, "\n", to_base64(key), "\n");
  }
  return reply;
}

Result<net::OpenSsl<SSL>> CanaryServer::start_tls() {
  net::OpenSsl<SSL> session =
      TRY(authority_.answer_as(TRY(net::HostName::parse(canaries_.host("api")))));
  SSL_CTX* context = SSL_get_SSL_CTX(session.get());
  SSL_CTX_set_alpn_select_cb(context, nullptr, nullptr);
  SSL_CTX_callback_ctrl(context, SSL_CTRL_SET_TLSEXT_SERVERNAME_CB,
                        reinterpret_cast<void (*)()>(choose_certificate));
  SSL_CTX_ctrl(context, SSL_CTRL_SET_TLSEXT_SERVERNAME_ARG, 0, this);
  return session;
}

int CanaryServer::choose_certificate(SSL* session, int* /*alert*/, void* server) {
  CanaryServer& self = *static_cast<CanaryServer*>(server);
  const char* name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
  if (name == nullptr || name == self.canaries_.host("impostor")) return SSL_TLSEXT_ERR_OK;
  const auto named = net::HostName::parse(name).and_then(
      [&](const net::HostName& host) { return self.authority_.answer_as(host); });
  const bool is_chosen =
      named && SSL_use_cert_and_key(session, SSL_get_certificate(named->get()),
                                    SSL_get_privatekey(named->get()), nullptr, 1) == 1;
  return is_chosen ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

void CanaryServer::note(std::string check) {
  const std::scoped_lock lock(mutex_);
  if (heard_.size() < kMostHeard) heard_.insert(std::move(check));
}

bool CanaryServer::has_heard(std::string_view check) const {
  const std::scoped_lock lock(mutex_);
  return heard_.contains(check);
}

}  // namespace redoubt::selftest
