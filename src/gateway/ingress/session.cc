#include "gateway/ingress/session.h"

#include <algorithm>

#include "gateway/flow_meter.h"
#include "gateway/http/http1_stream.h"
#include "gateway/request_handler.h"
#include "policy/judge.h"
#include "policy/public_hosts.h"

namespace redoubt::gateway {
namespace {

using namespace gateway_protocol;
using Outcome = Verdict::Outcome;

constexpr int kTlsHandshakeByte = 0x16;
constexpr std::string_view kHttp2Preface = "PRI * HTTP/2.0";
// A client that waits for the server to speak first would otherwise hang at an unlisted port.
constexpr int64_t kUnlistedPortTimeoutMs = 500;
constexpr int64_t kLingerMs = 5000;

// Whether these could be the first bytes of a request. Other protocols fail here and now, where
// the parser would wait for the end of a head that never comes.
bool may_be_http(std::string_view start) {
  const std::string_view method = cut(start, ' ').before;
  return !method.empty() && std::ranges::all_of(method, [](char byte) {
    return (is_alphanumeric(byte) && byte > '9') || byte == '-' || byte == '_';
  });
}

Task<> serve_stream(GatewayParts& parts, std::shared_ptr<const Origin> origin,
                    std::unique_ptr<HttpStream> stream) {
  Result<net::MessageHead> head = co_await stream->read_head();
  co_await handle_request(parts, *origin, *stream, std::move(head));
}

class Session {
 public:
  Session(GatewayParts& parts, Fd socket, Destination destination)
      : parts_(parts),
        client_(std::make_unique<Connection>(parts.scheduler, std::move(socket))),
        origin_{.destination = std::move(destination)} {}

  Task<> run() {
    const net::HostName& host = origin_.destination.host;
    const FlowDescription connection{.host = host.str(), .port = origin_.destination.port};
    const Authorizer::Probe has_gone = [this] { return client_->has_hung_up(); };
    const Verdict verdict = co_await parts_.authorizer.judge(connection, has_gone);
    origin_.secrets = parts_.placeholders.for_host(host);
    origin_.allows_foreign = parts_.authorizer.allows_foreign_credentials(host);
    origin_.is_listed = verdict.outcome != Outcome::kInspectUnlisted;
    if (verdict.outcome == Outcome::kAllow) {
      co_await tunnel(verdict);
    } else if (verdict.outcome == Outcome::kInspect || !origin_.is_listed) {
      co_await inspect();
    } else {
      client_->reset_on_close();
    }
  }

 private:
  Task<> tunnel(const Verdict& verdict) {
    FlowMeter meter(parts_.authorizer, verdict);
    Connected server = co_await parts_.supervisor.connect(verdict.access->route);
    if (const auto allowed = meter.check_not_revoked(); !allowed) server = Failure(allowed.error());
    if (!server) {
      meter.tally().error = server.error().message;
      client_->reset_on_close();
      co_return;
    }
    parts_.servers.track(origin_.destination.host, **server);
    FlowMeter::Outward outward(meter);
    FlowMeter::Inward inward(meter);
    co_await splice(parts_.scheduler, *client_, **server, outward, inward);
    if (const auto allowed = meter.check_not_revoked(); !allowed)
      meter.tally().error = allowed.error().message;
  }

  Task<> inspect() {
    const Result<bool> greeted = co_await greet();
    if (!greeted) {
      const FlowJudged refused{.host = origin_.destination.host.str(),
                               .port = origin_.destination.port,
                               .reason = greeted.error().message,
                               .is_quiet = is_background_host()};
      co_await parts_.authorizer.refuse(refused);
      client_->reset_on_close();
    } else if (*greeted && origin_.is_http2) {
      co_await serve_http2();
    } else if (*greeted) {
      co_await serve_http1();
    }
  }

  // Chromium makes some background requests without the policy that has it trust the gateway.
  bool is_background_host() const {
    const Destination& server = origin_.destination;
    const auto rules = policy::rules_covering(parts_.authorizer.policy(), server.host, server.port);
    return !rules.empty() && std::ranges::all_of(rules, &policy::NetworkRule::is_quiet);
  }

  Failure not_http() const {
    return fail(origin_.is_listed
                    ? "this is not HTTP; other protocols need a rule with inspect = false"
                    : "this port is not on the allowlist");
  }

  // False where the client leaves without a word, as those that connect ahead of need do.
  Task<Result<bool>> greet() {
    const uint16_t port = origin_.destination.port;
    const bool is_web_port = port == 80 || port == 443;
    // A browser connects ahead of need, and drops such a connection at any point.
    const bool may_be_spare = is_web_port && policy::reads_unlisted(parts_.authorizer.policy());
    client_->socket().expire_after(origin_.is_listed || is_web_port ? kGreetingTimeoutMs
                                                                    : kUnlistedPortTimeoutMs);
    const Result<int> first = co_await client_->peek();
    if (first && *first < 0 && origin_.is_listed) co_return false;
    if ((!first || *first < 0) && may_be_spare && !origin_.is_listed) co_return false;
    if (!first || *first < 0) co_return not_http();
    if (*first == kTlsHandshakeByte) {
      Result<> secured = co_await secure();
      if (!secured && secured.error().kind == ErrorKind::kNoReply && may_be_spare) co_return false;
      CO_CHECK(secured);
    }
    client_->socket().expire_after(kIdleClientTimeoutMs);
    const Result<std::string_view> start = co_await client_->preview();
    if (!start || start->empty()) co_return false;
    if (!may_be_http(*start)) co_return not_http();
    origin_.is_http2 = client_->has_agreed_on_http2() || start->starts_with(kHttp2Preface);
    co_return true;
  }

  Task<Result<>> secure() {
    client_->socket().expire_after(kGreetingTimeoutMs);
    auto session = parts_.authority.answer_as(origin_.destination.host);
    CO_CHECK(session);
    const Result<> secured = co_await client_->start_tls(std::move(*session));
    if (!secured) {
      co_return fail(secured.error().kind,
                     concat("the TLS handshake failed (", secured.error().message,
                            "); a client that pins its server needs a rule with inspect = false"));
    }
    origin_.destination.over_tls = true;
    origin_.tls_name = client_->requested_name();
    co_return Result<>();
  }

  Task<> serve_http2() {
    const auto origin = std::make_shared<const Origin>(origin_);
    const auto on_request = [&parts = parts_, origin](std::unique_ptr<HttpStream> stream) {
      parts.scheduler.start(serve_stream(parts, origin, std::move(stream)));
    };
    const auto connection = std::make_shared<Http2Connection>(parts_.scheduler, std::move(client_),
                                                              parts_.buffered_bodies, on_request);
    co_await Http2Connection::run(connection);
  }

  Task<> serve_http1() {
    for (bool going_on = true; going_on;) {
      Http1Stream stream(*client_, Http1Stream::Peer::kClient);
      client_->socket().expire_after(kIdleClientTimeoutMs);
      Result<net::MessageHead> head = co_await stream.read_head();
      if (!head && head.error().kind == ErrorKind::kNoReply) co_return;
      client_->socket().expire_after(-1);
      co_await handle_request(parts_, origin_, stream, std::move(head));
      going_on = stream.can_go_on();
    }
    // Closing with bytes unread would reset the connection before the client had our answer.
    client_->finish_writing();
    client_->socket().expire_after(kLingerMs);
    for (bool more = !client_->is_resetting(); more;) {
      const Result<std::string_view> bytes = co_await client_->read();
      more = bytes && !bytes->empty();
    }
  }

  GatewayParts& parts_;
  std::unique_ptr<Connection> client_;
  Origin origin_;
};

}  // namespace

Task<> serve_connection(GatewayParts& parts, Fd socket, Destination destination) {
  Session session(parts, std::move(socket), std::move(destination));
  co_await session.run();
}

}  // namespace redoubt::gateway
