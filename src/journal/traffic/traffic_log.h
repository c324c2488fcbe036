#pragma once

#include <functional>

#include "base/json.h"
#include "ipc/gateway_records.h"
#include "journal/traffic/traffic.h"

namespace redoubt::journal {

// Turns the gateway's records into the journal's, and counts them for the summary. The gateway
// chooses only values: every type and key is written here.
class TrafficLog {
 public:
  // `has_happened` is true of what can no longer be stopped, and so belongs even in a full journal.
  using Sink = std::function<void(std::string_view type, JsonObject fields, bool has_happened)>;
  explicit TrafficLog(Sink sink) : sink_(std::move(sink)) {}

  // Stops at anything that a sound gateway would not write.
  Result<> note_all(const std::vector<ipc::Frame>& frames);
  void note(const gateway_protocol::FlowJudged& flow);

  const Traffic& traffic() const { return traffic_; }
  int64_t batch_time_ns() const { return batch_time_ns_; }
  // The secrets that a server has answered with 401 since the last call.
  Strings take_rejected_secrets() { return std::exchange(rejected_secrets_, {}); }

 private:
  Result<> note_frame(const ipc::Frame& frame);
  void note(const gateway_protocol::NameQueried& name);
  void note(const gateway_protocol::QueryUnserved& query);
  void note(const gateway_protocol::FlowEnded& outcome);
  void note_tool_calls(const gateway_protocol::FlowJudged& flow, const std::string& reason);
  void count_refusal(const std::string& reason, const std::string& remedy);

  Sink sink_;
  Traffic traffic_;
  int64_t batch_time_ns_ = 0;
  Strings rejected_secrets_;
};

}  // namespace redoubt::journal
