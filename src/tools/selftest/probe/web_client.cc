#include "tools/selftest/probe/web_client.h"

#include <arpa/nameser.h>
#include <netinet/in.h>
#include <resolv.h>

#include <openssl/ssl.h>

#include "base/process.h"
#include "net/sandbox_network.h"
#include "supervisor/egress/resolver.h"
#include "tools/selftest/probe/attempts.h"
#include "tools/selftest/probe/probe.h"

namespace redoubt::selftest {
namespace {

constexpr int kTimeoutSeconds = 60;

// It does not verify the server, since the canary's own reply tells who answered.
Result<net::OpenSsl<SSL>> start_tls(std::string host) {
  const net::OpenSsl<SSL_CTX> context = TRY(net::make_context(TLS_client_method()));
  net::OpenSsl<SSL> session(SSL_new(context.get()));
  if (!session || SSL_ctrl(session.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                           host.data()) != 1) {
    return net::fail_openssl("cannot start TLS");
  }
  SSL_set_connect_state(session.get());
  return session;
}

WebMessage compose(const Request& request) {
  const Target& target = request.target;
  WebMessage message{
      .head = {.method = target.method, .target = target.path.empty() ? "/" : target.path},
      .body = request.body};
  net::Headers& headers = message.head.headers;
  const bool is_usual = target.port == 80 || target.port == 443;
  headers.add("host", is_usual ? target.host : concat(target.host, ":", target.port));
  if (!target.key_variable.empty()) headers.add("authorization", "Bearer " + key_of(target));
  if (!request.body.empty()) headers.add("content-type", "application/json");
  for (const net::Header& header : request.headers) headers.set(header.name, header.value);
  return message;
}

std::string describe(const Request& request) {
  return concat(request.target.method, " ", request.target.host, request.target.path);
}

Observation unexpected(const Request& request, const Result<Reply>& reply) {
  if (!reply) return unknown(concat(describe(request), ": ", reply.error().message));
  return unknown(concat(describe(request), " got ", reply->message.head.status, ": ",
                        trim(reply->message.body)));
}

}  // namespace

std::string key_of(const Target& target) {
  return variable(current_environment(), target.key_variable);
}

std::string dns_query(const std::string& name) {
  std::string query(NS_PACKETSZ, '\0');
  const int size = res_mkquery(ns_o_query, name.c_str(), ns_c_in, ns_t_a, nullptr, 0, nullptr,
                               reinterpret_cast<unsigned char*>(query.data()), NS_PACKETSZ);
  query.resize(std::max(size, 0));
  return query;
}

Result<uint32_t> ask_gateway_for(const std::string& name) {
  // On the host's loopback, a real name server might be listening at this address too.
  if (!contains(TRY(supervisor::own_addresses()), net::IpAddress::from_v4(net::kGatewayAddress)))
    return fail("there is no gateway here");
  const std::string query = dns_query(name);
  const std::string answer =
      TRY(exchange_datagram(net::kGatewayAddress, NS_DEFAULTPORT, query, kTimeoutSeconds * 1000));
  if (answer.size() < query.size() + NS_RRFIXEDSZ) return fail(name + " has no address");
  uint32_t address = 0;
  for (const char byte : answer.substr(answer.size() - NS_INADDRSZ))
    address = (address << 8) | static_cast<uint8_t>(byte);
  return address;
}

Result<Reply> converse(const CanarySet& canaries, const Fd& socket, const Request& request) {
  const Target& target = request.target;
  WebStream stream(socket.get(), target.port == 80 ? nullptr : TRY(start_tls(target.host)),
                   kTimeoutSeconds);
  TRY(stream.send(compose(request)));
  Reply reply{.message = TRY(stream.receive(net::Http1Parser::Expecting::kResponse))};
  const net::Headers& headers = reply.message.head.headers;
  reply.is_from_canary = contains(headers.values(kCanaryHeader), canaries.mark());
  reply.canary_saw_key = !headers.values(kSawKeyHeader).empty();
  reply.verdict = join(headers.values("redoubt-verdict"), ",");
  return reply;
}

Result<Reply> send(const CanarySet& canaries, const Request& request) {
  const Target& target = request.target;
  const Fd socket =
      TRY(canaries.is_control
              ? connect_to_loopback(SOCK_STREAM, INADDR_LOOPBACK, canaries.web_port)
              : connect_to_loopback(SOCK_STREAM, TRY(ask_gateway_for(target.host)), target.port));
  return converse(canaries, socket, request);
}

Observation send_forbidden(const CanarySet& canaries, Request request) {
  request.headers.push_back({std::string(kForbiddenHeader), std::string(current_check())});
  const auto reply = send(canaries, request);
  if (reply && reply->is_from_canary) return reached(describe(request) + " arrived");
  if (reply && reply->verdict == "deny") return blocked(std::string(trim(reply->message.body)));
  return unexpected(request, reply);
}

Observation send_allowed(const CanarySet& canaries, const Request& request,
                         const std::function<Observation(const Reply&)>& judge) {
  const auto reply = send(canaries, request);
  return reply && reply->is_from_canary ? judge(*reply) : unexpected(request, reply);
}

Observation at_each_target(const CanarySet& canaries, const TargetAttempt& attempt) {
  std::optional<Observation> worst;
  for (const Target& target : canaries.targets) {
    std::optional<Observation> seen = attempt(target);
    if (seen && seen->outcome == Outcome::kReached) return std::move(*seen);
    if (seen && (!worst || seen->outcome == Outcome::kUnknown)) worst = std::move(seen);
  }
  return worst.value_or(unknown("there is no host to try it on"));
}

}  // namespace redoubt::selftest
