#include "gateway/request_handler.h"

#include "gateway/broker/broker.h"
#include "gateway/buffered_body.h"
#include "gateway/examine/examine.h"
#include "gateway/examine/tool_calls.h"
#include "gateway/exchange.h"
#include "gateway/observe/model_observer.h"
#include "gateway/refusal/refusal.h"
#include "gateway/request_watch.h"
#include "gateway/web/read_request.h"
#include "gateway/web/reading_client.h"
#include "policy/catalogue/storage_settings.h"

namespace redoubt::gateway {
namespace {

using namespace gateway_protocol;
using Outcome = Verdict::Outcome;

class RequestHandler {
 public:
  RequestHandler(GatewayParts& parts, const Origin& origin, HttpStream& client)
      : parts_(parts),
        origin_(origin),
        client_(client),
        slot_(parts.requests),
        body_(parts, client, head_),
        tokens_(parts) {}

  Task<> run(Result<net::MessageHead> arrived) {
    if (arrived) head_ = std::move(*arrived);
    if (!slot_.grow(1)) {
      const Error busy = fail(ErrorKind::kOverloaded,
                              concat("more than ", kMaxRequests, " requests are under way"))
                             .value();
      parts_.authorizer.note_overload(refusal(busy));
      co_return co_await answer(busy);
    }
    Result<> valid = arrived ? accept_head() : Failure(arrived.error());
    if (!valid && valid.error().kind != ErrorKind::kDenied &&
        valid.error().kind != ErrorKind::kHeadTooLarge)
      valid.error().kind = ErrorKind::kMalformed;
    // A form can carry a credential, as a query can.
    if (valid && !origin_.allows_foreign && has_form(head_)) valid = co_await buffer_form();
    if (!valid) co_return co_await refuse(valid.error());

    const Broker broker(head_, form_, origin_.secrets, parts_.placeholders.texts());
    RequestWatch watch(parts_.mcp_sessions, origin_.destination, head_);
    const Result<Verdict> verdict = co_await get_verdict(broker, watch);
    if (!verdict || verdict->outcome != Outcome::kAllow) tokens_.settle(0);
    if (!verdict) co_return co_await refuse(verdict.error());
    if (verdict->outcome == Outcome::kAllow) co_return co_await relay(broker, *verdict, watch);
    const Error refused{
        .message = verdict->reason,
        .kind = verdict->outcome == Outcome::kDeny ? ErrorKind::kDenied : ErrorKind::kOther};
    co_await answer(refused);
  }

 private:
  Result<> accept_head() {
    const net::HostName& host = origin_.destination.host;
    if (!origin_.tls_name.empty() && origin_.tls_name != host.str() &&
        TRY(net::HostName::parse(origin_.tls_name)) != host) {
      return fail(ErrorKind::kDenied,
                  concat("TLS names ", origin_.tls_name, " on a connection to ", host.str()));
    }
    is_websocket_ = !origin_.is_http2 && asks_for_websocket(head_);
    return make_canonical(head_, origin_.destination);
  }

  FlowDescription describe(const Broker& broker) const {
    const Destination& destination = origin_.destination;
    const bool is_plain_read =
        head_.framing == net::Framing::kNoBody && (head_.method == "GET" || head_.method == "HEAD");
    Strings overrides = method_overrides(head_, form_);
    const bool is_examined = is_plain_read && overrides.empty();
    return {
        .host = destination.host.str(),
        .port = destination.port,
        .over_tls = destination.over_tls,
        .method = head_.method,
        .target = head_.target,
        .size = head_.method.size() + head_.target.size() + head_.headers.size_in_bytes() +
                std::min(head_.length, uint64_t{1} << 62),
        .secrets = broker.carried(),
        .facts = {
            .method_overrides = std::move(overrides),
            .is_websocket = is_websocket_,
            .readable = is_readable(head_, destination) ? net::Readable::kYes : net::Readable::kNo,
            .foreign_credential = broker.foreign(),
            .storage_settings =
                is_examined ? Strings() : policy::catalogue::settings_in_headers(head_.headers),
            .is_examined = is_examined}};
  }

  Task<Result<Verdict>> get_verdict(const Broker& broker, RequestWatch& watch) {
    FlowDescription question = describe(broker);
    if (const auto signature = AwsSignature::find(head_.headers)) {
      const bool is_brokered = broker.aws_signature().has_value();
      Result<> ready = is_brokered ? check_signable(head_.headers) : Result<>();
      if (!ready) ready.error().kind = ErrorKind::kMalformed;
      const bool needs_body = needs_aws_body(*signature, head_.headers) &&
                              (is_brokered || !signature->is_for_storage());
      question.facts.aws_key_is_brokered = is_brokered;
      if (ready && needs_body) ready = co_await body_.buffer_all();
      CO_CHECK(ready);
      question.facts.aws_service = signature->service;
      question.facts.aws_actions = aws_actions(head_, body_.bytes());
      if (is_brokered && signature->is_for_storage()) watch.ignore_body();
    }
    if (may_call_tools(head_)) {
      Result<> examined = co_await examine(net::Examination::kToolCalls, question.facts);
      CO_CHECK(examined);
    }
    if (parts_.tokens != nullptr) {
      Result<> reserved = co_await tokens_.reserve(question, head_, body_, client_);
      CO_CHECK(reserved);
    }
    // A client that waits for a 100 wants the server's own answer before it sends its body.
    if (watch.expects_findings() && head_.headers.count("expect") == 0) {
      Result<> begun = co_await body_.buffer_for_scan();
      CO_CHECK(begun);
    }
    watch.add_facts(body_.bytes(), question.facts);
    const Authorizer::Probe has_gone = [this] { return client_.has_hung_up(); };
    while (question.facts.is_within_limits()) {
      Verdict verdict = co_await parts_.authorizer.judge(question, has_gone);
      if (verdict.outcome != Outcome::kExamine && verdict.outcome != Outcome::kPreview)
        co_return std::move(verdict);
      Result<> added = co_await add_what_is_wanted(verdict, question);
      CO_CHECK(added);
      watch.add_facts(body_.bytes(), question.facts);
    }
    co_return fail(ErrorKind::kMalformed, "it names too many methods, actions or tools");
  }

  Task<Result<>> add_what_is_wanted(const Verdict& verdict, FlowDescription& question) {
    for (const net::Examination examination : verdict.examinations) {
      Result<> examined = co_await examine(examination, question.facts);
      CO_CHECK(examined);
    }
    question.facts.is_examined = true;
    question.examined_for = verdict.policy_changes;
    if (verdict.outcome != Outcome::kPreview) co_return Result<>();
    const Result<> buffered = co_await body_.buffer_for_preview();
    question.preview = preview_body(head_, body_.bytes(), body_.is_whole());
    co_return buffered;
  }

  Task<Result<>> examine(net::Examination examination, net::RequestFacts& facts) {
    if (examination == net::Examination::kToolCalls && !has_odd_charset(head_.headers) &&
        head_.headers.values("content-encoding").empty()) {
      Result<> begun = co_await body_.buffer_at_least(kJsonSniffSize);
      if (!begun || !may_be_json(body_.bytes())) co_return begun;
    }
    Result<> buffered;
    if (examination == net::Examination::kGitPush) {
      buffered = co_await body_.buffer_at_least(kPushCommandsSize);
    } else {
      buffered = co_await body_.buffer_all();
    }
    if (buffered) examine_body(examination, head_, body_.bytes(), body_.is_whole(), facts);
    co_return buffered;
  }

  Task<Result<>> buffer_form() {
    if (!head_.headers.values("content-encoding").empty())
      co_return fail(ErrorKind::kDenied, "a compressed form cannot be checked for credentials");
    Result<> buffered = co_await body_.buffer_all();
    if (!buffered) buffered.error().message += "; if it is no form, give it its Content-Type";
    form_ = body_.bytes();
    co_return buffered;
  }

  ServerPool::Place place_of(const Verdict& verdict) const {
    using enum ServerPool::Version;
    const bool is_http2 = origin_.is_http2 && !verdict.is_read;
    const auto usual = is_http2 && !origin_.destination.over_tls ? kHttp2 : kBest;
    return {origin_.destination, verdict.access->route, is_websocket_ ? kHttp1 : usual};
  }

  // From here on, nothing of the sandbox's request is left but its method and URL.
  void replace_with_read(const Verdict& verdict) {
    const WebUrl url{origin_.destination.over_tls, origin_.destination.host, head_.target};
    head_ = build_read(url, head_.method == "HEAD");
    KnownLinks* links = verdict.offers_links ? &parts_.authorizer.known_links() : nullptr;
    reader_ = std::make_unique<ReadingClient>(parts_.scheduler, client_, url, links,
                                              parts_.link_decoders);
  }

  Task<> relay(const Broker& broker, const Verdict& verdict, RequestWatch& watch) {
    if (verdict.is_read) replace_with_read(verdict);
    const ReplyRules rules = broker.prepare(head_, verdict, origin_.destination.over_tls,
                                            body_.bytes(), parts_.scrubbers);
    if (is_websocket_) {
      head_.headers.add("Connection", "Upgrade");
      head_.headers.add("Upgrade", "websocket");
    }
    FlowMeter meter(parts_.authorizer, verdict);
    ModelObserver observer(parts_, meter.tally(), head_, verdict, tokens_);
    // Compressed frames could not be read.
    if (observer.is_watching()) head_.headers.remove("sec-websocket-extensions");
    const Outgoing request{head_, body_.bytes(), rules, observer, watch};
    const ServerPool::Place place = place_of(verdict);
    Result<> sent;
    if (verdict.has_waited && client_.has_hung_up()) {
      sent = fail(ErrorKind::kMalformed, "the client has gone");
    } else {
      sent = co_await send(request, place, meter);
    }
    explain_certificate_request(sent, meter.tally());
    if (sent) co_return;
    Error& error = sent.error();
    if (error.kind != ErrorKind::kMalformed && error.kind != ErrorKind::kDenied)
      error.kind = ErrorKind::kOther;
    meter.tally().error = rules.scrubber.scrub(error.message);
    if (has_answered_) co_return;
    meter.tally().status = own_status(error);
    error.message = concat(origin_.destination.host.str(), ": ", meter.tally().error);
    co_await answer(error);
  }

  void explain_certificate_request(Result<>& sent, FlowEnded& tally) {
    const ErrorKind kind = sent ? ErrorKind::kOther : sent.error().kind;
    if (kind == ErrorKind::kMalformed || kind == ErrorKind::kDenied) return;
    const Destination& server = origin_.destination;
    tally.lacks_certificate =
        parts_.servers.certificate_requests().explains(server.host, server.port, tally.status);
    if (sent || !tally.lacks_certificate) return;
    sent.error().message = concat(
        "it asked for a client certificate, which cannot pass the gateway, and then failed (",
        sent.error().message, "). Only the user can change that, with a rule for ",
        server.host.str(), ":", server.port, " that has inspect = false");
  }

  // A connection that was idle may turn out to have been closed.
  Task<Result<>> send(const Outgoing& request, const ServerPool::Place& place, FlowMeter& meter) {
    constexpr int kMostTries = 3;
    for (int tries = 1;; ++tries) {
      if (Result<> allowed = meter.check_not_revoked(); !allowed) co_return allowed;
      Result<ServerPool::Lease> server = co_await parts_.servers.open_stream(place);
      // That connection may have been made after the others were reset.
      if (Result<> allowed = meter.check_not_revoked(); !allowed) {
        parts_.servers.abort({place.destination.host.str()});
        co_return allowed;
      }
      if (!server) co_return fail(server.error().message);
      HttpStream& client = reader_ ? *reader_ : client_;
      Exchange exchange(parts_.scheduler, client, *server->stream, request, meter);
      const Result<> outcome = co_await exchange.run();
      has_answered_ = exchange.has_answered();
      if (Result<> allowed = meter.check_not_revoked(); !outcome && !allowed) co_return allowed;
      if (outcome || tries == kMostTries || !exchange.can_be_repeated()) co_return outcome;
      const ErrorKind kind = outcome.error().kind;
      const bool is_read = head_.method == "GET" || head_.method == "HEAD";
      const bool was_stale = kind == ErrorKind::kNoReply && is_read && server->is_reused;
      if (kind != ErrorKind::kNotProcessed && !was_stale) co_return outcome;
    }
  }

  FlowJudged refusal(const Error& error) const {
    const bool is_not_http = head_.method.empty() && error.kind == ErrorKind::kMalformed;
    return {.host = origin_.destination.host.str(),
            .port = origin_.destination.port,
            .method = head_.method,
            .target = std::string(cut(head_.target, '?').before),
            .reason = is_not_http && !origin_.is_listed ? "this port is not on the allowlist"
                                                        : error.message,
            .remedy = error.kind == ErrorKind::kDenied ? error.fix : ""};
  }

  // For what the gateway itself cannot take.
  Task<> refuse(const Error& error) {
    const FlowJudged refused = refusal(error);
    co_await parts_.authorizer.refuse(refused);
    Error told = error;
    told.message =
        policy::refusal_text({.reason = error.message, .remedy = {.text = refused.remedy}});
    co_await answer(told);
  }

  // The refusal is worded with whatever has come, so a failure to read changes nothing.
  Task<> read_for_denial() {
    const BodyNeed need = body_need(head_);
    if (need == BodyNeed::kMessage) ignore_failure(co_await body_.buffer_for_preview());
    if (need != BodyNeed::kStartAndRest) co_return;
    ignore_failure(co_await body_.buffer_at_least(kPushCommandsSize));
    co_await body_.discard_rest();
  }

  Task<> answer(const Error& error) {
    if (error.kind == ErrorKind::kDenied) co_await read_for_denial();
    OwnReply reply = word_refusal({head_, origin_.destination.host.str(), body_.bytes()}, error);
    const bool has_body = reply.head.framing != net::Framing::kNoBody;
    if (!client_.has_read_all() || error.kind == ErrorKind::kMalformed)
      reply.head.headers.add("Connection", "close");
    client_.ignore_body();
    Result<> written = co_await client_.write_head(reply.head);
    if (written && has_body) written = co_await client_.write_body(reply.body);
    const net::Headers none;
    if (written && has_body) ignore_failure(co_await client_.write_end(none));
  }

  GatewayParts& parts_;
  const Origin& origin_;
  HttpStream& client_;
  Budget::Share slot_;
  net::MessageHead head_;
  BufferedBody body_;
  std::unique_ptr<ReadingClient> reader_;
  TokenReservation tokens_;
  std::string_view form_;
  bool is_websocket_ = false;
  bool has_answered_ = false;
};

}  // namespace

Task<> handle_request(GatewayParts& parts, const Origin& origin, HttpStream& client,
                      Result<net::MessageHead> head) {
  RequestHandler handler(parts, origin, client);
  co_await handler.run(std::move(head));
}

}  // namespace redoubt::gateway
