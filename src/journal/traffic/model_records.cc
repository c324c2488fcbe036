#include "journal/traffic/model_records.h"

#include <algorithm>

namespace redoubt::journal {
namespace {

using namespace gateway_protocol;

// Readers of the journal have limits on nesting, and must not lose a record to them.
constexpr int kMaxDepth = 32;

bool is_shallow(const JsonValue& value, int room) {
  return room > 0 && std::ranges::all_of(value.items(), [room](const JsonValue& item) {
           return is_shallow(item, room - 1);
         });
}

// As JSON where they are an object or a list, and else as a string.
std::string arguments_json(const ModelEvent& event) {
  const JsonValue value =
      event.is_cut ? JsonValue() : JsonValue::parse(event.arguments).value_or(JsonValue());
  const bool is_structured =
      value.type() == JsonValue::Type::kObject || value.type() == JsonValue::Type::kArray;
  if (is_structured && is_shallow(value, kMaxDepth)) return value.str();
  return event.arguments.empty() ? "{}" : json_string(event.arguments);
}

}  // namespace

Result<ModelRecord> model_record(const ModelEvent& event) {
  const size_t longest = std::max({event.api.size(), event.model.size(), event.call_id.size(),
                                   event.tool.size(), event.reason.size(), event.host.size()});
  if (longest > kMaxModelNameSize || event.arguments.size() > kMaxToolArgumentsSize)
    return fail("an event of a model is too long");
  JsonObject fields;
  fields.number("request", static_cast<int64_t>(event.request))
      .text("host", event.host)
      .text("api", event.api)
      .text("model", event.model);
  switch (event.kind) {
    case ModelEvent::Kind::kToolCall:
      fields.text("call_id", event.call_id)
          .text("tool", event.tool)
          .raw("arguments", arguments_json(event));
      if (event.is_cut) fields.flag("arguments_truncated", true);
      return ModelRecord{"model.tool_call", fields.text("verdict", "allow")};
    case ModelEvent::Kind::kUsage:
      fields.number("input_tokens", static_cast<int64_t>(event.usage.input))
          .number("cached_tokens", static_cast<int64_t>(event.usage.cached))
          .number("output_tokens", static_cast<int64_t>(event.usage.output));
      return ModelRecord{"model.usage", fields};
    case ModelEvent::Kind::kEstimate:
      fields.number("input_tokens", static_cast<int64_t>(event.usage.input))
          .number("output_tokens", static_cast<int64_t>(event.usage.output));
      return ModelRecord{"model.estimate", fields.text("reason", event.reason)};
    case ModelEvent::Kind::kUnread:
      return ModelRecord{"model.unread", fields.text("reason", event.reason)};
  }
  return fail("an event of a model is malformed");
}

}  // namespace redoubt::journal
