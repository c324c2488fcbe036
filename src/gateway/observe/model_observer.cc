#include "gateway/observe/model_observer.h"

#include "gateway/observe/model_apis.h"

namespace redoubt::gateway {
namespace {

// Many services list something at /messages.
bool may_get_answer(const net::MessageHead& head) {
  return (head.method == "POST" || (head.method == "GET" && has_text(head.target, "/responses"))) &&
         is_model_endpoint(head.target);
}

}  // namespace

ModelObserver::ModelObserver(GatewayParts& parts, const gateway_protocol::FlowEnded& request,
                             const net::MessageHead& head, const Verdict& verdict,
                             TokenReservation& tokens)
    : parts_(parts),
      request_(request),
      tokens_(tokens),
      is_watching_(!verdict.is_read && (tokens.estimate() || may_get_answer(head))) {
  if (is_watching_) parts_.unfinished_observers.insert(this);
}

void ModelObserver::finish_all(GatewayParts& parts) {
  while (!parts.unfinished_observers.empty()) (*parts.unfinished_observers.begin())->finish();
}

void ModelObserver::see_head(const net::MessageHead& reply) {
  status_ = reply.status;
  if (is_watching_) reader_.emplace(reply, parts_.read_replies);
}

Task<> ModelObserver::see(std::string_view piece) {
  bool has_more = reader_.has_value();
  for (int steps = 1; has_more; ++steps) {
    has_more = reader_->read(piece);
    record(reader_->take_events());
    if (parts_.spool.is_too_far_ahead()) co_await parts_.spool.wait_for_supervisor();
    // A little data may decode to very much.
    if (has_more && steps > 1) co_await parts_.scheduler.yield();
  }
}

Task<> ModelObserver::see_last(std::string_view piece) {
  co_await see(piece);
  is_whole_ = true;
  if (reader_) reader_->note_end();
  finish();
}

void ModelObserver::finish() {
  if (!is_watching_ || parts_.unfinished_observers.erase(this) == 0) return;
  ReportedUsage reported;
  if (reader_) {
    reader_->finish();
    record(reader_->take_events());
    reported = reader_->reported();
  }
  tokens_.settle(reported.usage.input + reported.usage.output + charge_unreported(reported));
}

uint64_t ModelObserver::charge_unreported(const ReportedUsage& reported) {
  const std::optional<CallEstimate>& estimate = tokens_.estimate();
  if (!estimate || !is_sent_) return 0;
  gateway_protocol::ModelEvent event{.kind = gateway_protocol::ModelEvent::Kind::kEstimate,
                                     .usage = unreported_usage(*estimate, status_, reported)};
  const uint64_t charged = event.usage.input + event.usage.output;
  event.reason = is_whole_ ? "the reply has no usage that can be relied on"
                           : "the call ended before its usage came";
  if (charged > 0) record({std::move(event)});
  return charged;
}

void ModelObserver::record(std::vector<gateway_protocol::ModelEvent> events) {
  for (gateway_protocol::ModelEvent& event : events) {
    event.request = request_.id;
    event.host = request_.host;
    parts_.spool.append(event);
  }
  if (!events.empty()) parts_.spool.flush();
}

}  // namespace redoubt::gateway
