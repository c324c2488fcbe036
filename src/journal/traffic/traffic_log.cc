#include "journal/traffic/traffic_log.h"

#include <algorithm>

#include "journal/traffic/journal_value.h"
#include "journal/traffic/model_records.h"
#include "policy/policy.h"

namespace redoubt::journal {
namespace {

using namespace gateway_protocol;

constexpr size_t kMaxRefusalsKept = 50;
// Each path has a remedy of its own, and those of one host must leave room for the other hosts.
constexpr ptrdiff_t kMaxRemediesForAReason = 10;
constexpr size_t kMostRejectedSecrets = 256;

std::string_view clipped(std::string_view text) {
  return text.substr(0, kMaxQuotedSize);
}

JsonObject identify(const auto& flow, std::string_view target) {
  JsonObject fields;
  if (!flow.method.empty()) fields.text("method", clipped(flow.method));
  fields.text("host", clipped(flow.host)).number("port", flow.port);
  const Halves halves = cut(target, '?');
  if (!flow.method.empty()) fields.text("path", halves.before);
  if (!halves.after.empty()) fields.text("query", halves.after);
  return fields;
}

bool is_within_limits(const FlowJudged& flow) {
  constexpr size_t kLargestText = 4 * kMiB;
  return flow.tool_calls.size() <= net::kMaxToolCalls && flow.text_size() <= kLargestText;
}

void count_tokens(const ModelEvent& event, Traffic::Tokens& tokens) {
  if (event.kind == ModelEvent::Kind::kEstimate)
    tokens.estimated += event.usage.input + event.usage.output;
  if (event.kind != ModelEvent::Kind::kUsage) return;
  tokens.input += event.usage.input;
  tokens.cached += event.usage.cached;
  tokens.output += event.usage.output;
}

void add_particulars(JsonObject& fields, const FlowJudged& flow) {
  if (!flow.method_overrides.empty()) fields.texts("method_overrides", flow.method_overrides);
  if (!flow.effect.empty()) fields.text("effect", clipped(flow.effect));
  if (!flow.guards.empty()) fields.texts("guards", flow.guards);
  if (!flow.operations.empty()) fields.texts("operations", flow.operations);
  if (flow.ref_count > flow.refs.size())
    fields.number("ref_count", static_cast<int64_t>(flow.ref_count));
  if (!flow.refs.empty()) fields.texts("refs", flow.refs);
  if (!flow.approval.empty()) fields.text("approval", flow.approval);
}

}  // namespace

Result<> TrafficLog::note_all(const std::vector<ipc::Frame>& frames) {
  for (const ipc::Frame& frame : frames) TRY(note_frame(frame));
  return {};
}

Result<> TrafficLog::note_frame(const ipc::Frame& frame) {
  switch (frame.type) {
    case BatchBegun::kType:
      batch_time_ns_ = TRY(ipc::decode<BatchBegun>(frame)).time_ns;
      return {};
    case NameQueried::kType:
      note(TRY(ipc::decode<NameQueried>(frame)));
      return {};
    case QueryUnserved::kType:
      note(TRY(ipc::decode<QueryUnserved>(frame)));
      return {};
    case FlowJudged::kType: {
      const FlowJudged flow = TRY(ipc::decode<FlowJudged>(frame));
      if (!is_within_limits(flow)) return fail("a verdict's record is too large");
      note(flow);
      return {};
    }
    case FlowEnded::kType:
      note(TRY(ipc::decode<FlowEnded>(frame)));
      return {};
    default: {
      const ModelEvent event = TRY(ipc::decode<ModelEvent>(frame));
      ModelRecord made = TRY(model_record(event));
      count_tokens(event, traffic_.tokens);
      sink_(made.type, std::move(made.fields), true);
      return {};
    }
  }
}

void TrafficLog::note(const NameQueried& name) {
  JsonObject fields;
  fields.text("host", clipped(name.host)).text("verdict", name.is_allowed ? "allow" : "deny");
  sink_("net.dns", std::move(fields.text("reason", clipped(name.reason))), false);
}

void TrafficLog::note(const QueryUnserved& query) {
  JsonObject fields;
  fields.text("name", clipped(query.name)).text("record_type", clipped(query.type));
  sink_("net.dns_unserved", std::move(fields), false);
  traffic_.notices.note_unserved_query(query.type, query.name);
}

void TrafficLog::note_tool_calls(const FlowJudged& flow, const std::string& reason) {
  for (const net::ToolCall& call : flow.tool_calls) {
    // Nothing says that an unreadable body was a call at all, unless a rule made something of it.
    if (call.name.empty() && flow.is_allowed() && flow.approval.empty()) continue;
    JsonObject fields;
    fields.text("server", clipped(flow.host)).text("tool", clipped(call.name));
    fields.raw("arguments", as_journal_value(call.arguments));
    fields.text("verdict", flow.is_allowed() ? "allow" : "deny").text("reason", reason);
    sink_("mcp.call", std::move(fields), flow.is_allowed());
  }
}

void TrafficLog::note(const FlowJudged& flow) {
  const bool is_allowed = flow.is_allowed();
  const std::string reason(clipped(flow.reason));
  note_tool_calls(flow, reason);
  JsonObject fields = identify(flow, is_allowed ? flow.target : clipped(flow.target));
  fields.text("verdict", is_allowed ? "allow" : "deny").text("reason", reason);
  fields.texts("secrets", flow.secrets);
  if (!is_allowed && flow.is_quiet) fields.flag("quiet", true);
  add_particulars(fields, flow);
  if (is_allowed) {
    fields.texts("addresses", flow.addresses).number("id", static_cast<int64_t>(flow.id));
    ++traffic_.allowed;
  } else if (!flow.is_quiet) {
    ++traffic_.refused;
    count_refusal(reason, std::string(clipped(flow.remedy)));
  }
  sink_(flow.method.empty() ? "net.tunnel" : "net.request", std::move(fields), is_allowed);
}

void TrafficLog::count_refusal(const std::string& reason, const std::string& remedy) {
  auto& refusals = traffic_.refusals;
  const auto same = std::ranges::find_if(refusals, [&](const Traffic::Refusal& known) {
    return known.reason == reason && known.remedy == remedy;
  });
  if (same != refusals.end()) {
    ++same->count;
  } else if (!remedy.empty() && std::ranges::count(refusals, reason, &Traffic::Refusal::reason) >=
                                    kMaxRemediesForAReason) {
    count_refusal(reason, "");
  } else if (refusals.size() < kMaxRefusalsKept) {
    refusals.push_back({.reason = reason, .remedy = remedy, .count = 1});
  }
}

void TrafficLog::note(const FlowEnded& outcome) {
  JsonObject fields = identify(outcome, clipped(outcome.path));
  fields.number("status", outcome.status);
  fields.number("bytes_sent", static_cast<int64_t>(outcome.bytes_sent));
  fields.number("bytes_received", static_cast<int64_t>(outcome.bytes_received));
  if (!outcome.error.empty()) fields.text("error", clipped(outcome.error));
  if (outcome.lacks_certificate) {
    fields.flag("client_certificate_requested", true);
    traffic_.notices.note_certificate_request(policy::Endpoint{outcome.host, outcome.port}.str(),
                                              outcome.error.empty() ? outcome.status : 0);
  }
  sink_("net.response", std::move(fields.number("id", static_cast<int64_t>(outcome.id))), true);
  for (const std::string& name : outcome.rejected_secrets) {
    if (rejected_secrets_.size() < kMostRejectedSecrets && !contains(rejected_secrets_, name))
      rejected_secrets_.emplace_back(clipped(name));
  }
}

}  // namespace redoubt::journal
