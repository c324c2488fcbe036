// The exporter is a process of its own, so that no collector can slow a sandbox or reach a secret,
// and so that the last records arrive even where the supervisor is killed. It exits once its
// lifeline has closed and it has sent all, or failed again.
#include "exporter/exporter.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "confine/capabilities.h"
#include "confine/worker.h"
#include "exporter/collector_client.h"
#include "journal/delivery.h"
#include "journal/outbox.h"
#include "journal/traffic/spool_recovery.h"

namespace redoubt::exporter {
namespace {

constexpr int kStateFd = 4;
constexpr int64_t kPauseMs = 250;
constexpr int64_t kLongestPauseMs = 30'000;

class Exporter {
 public:
  Exporter(const Directory& state, policy::Collector collector)
      : outbox_(state),
        client_(std::move(collector)),
        backlog_(outbox_.ids().value_or(Strings())) {}

  // Until the lifeline closes. Between this journal's records go those that others have left.
  void follow(const std::string& id, int lifeline) {
    int64_t failures_pause_ms = kPauseMs;
    for (int64_t pause_ms = 0; !wait_for(lifeline, POLLIN, static_cast<int>(pause_ms));) {
      if (send_all(id) && send_from_backlog()) {
        failures_pause_ms = kPauseMs;
        pause_ms = backlog_.empty() ? kPauseMs : 0;
      } else {
        failures_pause_ms = std::min(2 * failures_pause_ms, kLongestPauseMs);
        pause_ms = std::max(failures_pause_ms, client_.asked_pause_ms());
      }
    }
  }

  Result<> send_all(const std::string& id) {
    while (TRY(send_next(id)) > 0) {
    }
    return {};
  }

  Result<size_t> send_backlog() {
    while (!backlog_.empty()) ignore_failure(send_from_backlog());
    TRY(backlog_failure_);
    return sent_;
  }

  Result<> check_none_dropped() const { return client_.check_none_dropped(); }

 private:
  Result<size_t> send_next(const std::string& id) {
    const size_t count = TRY(outbox_.send_next(
        id, [this](const std::string& request) { return client_.post(request); }));
    sent_ += count;
    return count;
  }

  // What cannot be sent is left to the next exporter. One bad journal blocks no other.
  bool send_from_backlog() {
    if (backlog_.empty()) return true;
    const Result<size_t> sent = send_next(backlog_.back());
    if (!sent) backlog_failure_ = Failure(sent.error());
    if (!sent && sent.error().kind == ErrorKind::kUnavailable) backlog_.clear();
    if (!backlog_.empty() && sent.value_or(0) == 0) backlog_.pop_back();
    return sent.has_value();
  }

  journal::Outbox outbox_;
  CollectorClient client_;
  Strings backlog_;
  Result<> backlog_failure_;
  size_t sent_ = 0;
};

Result<> serve(ipc::Channel& lifeline) {
  TRY(confine::hide_memory());
  const auto job = TRY(lifeline.receive<journal::ExportJob>());
  const Directory state(Fd(kStateFd), job.state_path);
  Exporter exporter(state, job.collector);
  exporter.follow(job.id, lifeline.fd());
  journal::collect_spool(state, job.id);
  TRY(exporter.send_all(job.id));
  TRY(exporter.check_none_dropped());
  shutdown(lifeline.fd(), SHUT_WR);
  TRY(exporter.send_backlog());
  return {};
}

}  // namespace

int run_exporter() {
  ipc::Channel lifeline = confine::begin_worker("redoubt-export");
  const Result<> served = serve(lifeline);
  if (!served) ignore_failure(lifeline.send(ipc::Failed::from(served.error())));
  return served ? 0 : 1;
}

Result<size_t> send_outbox(const Directory& state) {
  const auto collector = TRY(journal::read_collector());
  if (!collector)
    return fail("no collector is named",
                "only the administrator can name one, with journal.otlp_endpoint");
  Exporter exporter(state, *collector);
  const size_t sent = TRY(exporter.send_backlog());
  TRY(exporter.check_none_dropped());
  return sent;
}

}  // namespace redoubt::exporter
