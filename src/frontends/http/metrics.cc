#include "frontends/http/metrics.h"

#include "base/text.h"

namespace redoubt::http {
namespace {

// Prometheus's convention tells a counter by its name.
std::string metric_family(std::string_view name, std::string_view help,
                          const std::map<std::string, uint64_t>& series,
                          std::string_view exponent = {}) {
  std::string text = concat("# HELP redoubt_", name, " ", help, "\n# TYPE redoubt_", name,
                            name.ends_with("_total") ? " counter\n" : " gauge\n");
  for (const auto& [labels, value] : series)
    text += concat("redoubt_", name, labels, " ", value, exponent, "\n");
  return text;
}

std::string lone_metric(std::string_view name, std::string_view help, uint64_t value) {
  return metric_family(name, help, {{"", value}});
}

}  // namespace

void ServerMetrics::count_request(std::string_view operation, int status, int64_t milliseconds) {
  const std::lock_guard lock(mutex_);
  ++requests_[concat("{operation=\"", operation, "\",status=\"", status, "\"}")];
  milliseconds_[concat("{operation=\"", operation, "\"}")] += milliseconds;
}

void ServerMetrics::count_sandbox() {
  const std::lock_guard lock(mutex_);
  ++sandboxes_;
}

void ServerMetrics::count_command(std::string_view outcome) {
  const std::lock_guard lock(mutex_);
  ++commands_[concat("{outcome=\"", outcome, "\"}")];
}

std::string ServerMetrics::render(const Gauges& gauges) {
  const std::lock_guard lock(mutex_);
  return concat(
      metric_family("requests_total", "Requests that were answered.", requests_),
      metric_family("request_seconds_total", "The time that they took.", milliseconds_, "e-3"),
      lone_metric("sandboxes_started_total", "Sandboxes that were created or forked.", sandboxes_),
      metric_family("commands_total", "Commands that have ended.", commands_),
      lone_metric("sandboxes_running", "Sandboxes of the API that run.", gauges.sandboxes),
      lone_metric("sandboxes_limit", "How many may run.", gauges.max_sandboxes),
      lone_metric("commands_running", "Commands whose streams are open.", gauges.commands),
      lone_metric("approvals_waiting", "Open questions that this token sees.", gauges.approvals),
      lone_metric("connections_open", "Connections of clients.", gauges.connections));
}

}  // namespace redoubt::http
