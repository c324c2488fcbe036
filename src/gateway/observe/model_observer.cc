#include "gateway/observe/model_observer.h"

#include "gateway/observe/model_apis.h"

namespace redoubt::gateway {
namespace {

// Many services list something at /messages.
bool may_get_answer(const net::MessageHead& head) {
  return head.method == "POST" || (head.method == "GET" && has_text(head.target, "/responses"));
}

}  // namespace

ModelObserver::ModelObserver(GatewayParts& parts, const gateway_protocol::FlowEnded& request,
                             const net::MessageHead& head)
    : parts_(parts),
      request_(request),
      is_watching_(may_get_answer(head) && is_model_endpoint(head.target)) {}

void ModelObserver::see_head(const net::MessageHead& reply) {
  if (is_watching_) reader_.emplace(reply, parts_.read_replies);
}

Task<> ModelObserver::see(std::string_view piece) {
  bool has_more = reader_.has_value();
  for (int steps = 1; has_more; ++steps) {
    has_more = reader_->read(piece);
    record_events();
    if (parts_.spool.is_too_far_ahead()) co_await parts_.spool.wait_for_supervisor();
    // A little data may decode to very much.
    if (has_more && steps > 1) co_await parts_.scheduler.yield();
  }
}

Task<> ModelObserver::see_last(std::string_view piece) {
  co_await see(piece);
  finish();
}

void ModelObserver::finish() {
  if (!reader_) return;
  reader_->finish();
  record_events();
}

void ModelObserver::record_events() {
  auto all = reader_->take_events();
  for (gateway_protocol::ModelEvent& event : all) {
    event.request = request_.id;
    event.host = request_.host;
    parts_.spool.append(event);
  }
  if (!all.empty()) parts_.spool.flush();
}

}  // namespace redoubt::gateway
