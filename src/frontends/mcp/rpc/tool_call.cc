#include "frontends/mcp/rpc/tool_call.h"

#include <algorithm>

#include "base/json_parser.h"
#include "base/unicode.h"
#include "frontends/mcp/rpc/message.h"

namespace redoubt::mcp {
namespace {

using worker_protocol::ArgumentValue;

constexpr size_t kMaxToolNameSize = 256;
constexpr size_t kMaxArgumentValues = worker_protocol::Request::kMaxArgumentValues;

void list_value(const JsonValue& value, uint8_t depth, std::vector<ArgumentValue>& list) {
  if (list.size() > kMaxArgumentValues) return;
  list.push_back({depth, value.type(), value.key(), value.scalar()});
  for (const JsonValue& item : value.items())
    list_value(item, static_cast<uint8_t>(depth + 1), list);
}

// Other bytes would be shown and recorded as U+FFFD, and then run as they are.
bool is_unicode(std::string_view text) {
  for (CodePoint point; !text.empty(); text.remove_prefix(point.length)) {
    point = next_code_point(text);
    if (!point.valid) return false;
  }
  return true;
}

// A number or a flag is written as it is spelled, so a spelling must not hold more JSON.
bool is_sound(const ArgumentValue& value) {
  using enum JsonValue::Type;
  if (!is_unicode(value.key) || !is_unicode(value.scalar)) return false;
  if (value.type == kFlag) return value.scalar == "true" || value.scalar == "false";
  if (value.type != kNumber)
    return value.type == kText || (value.type <= kObject && value.scalar.empty());
  return !value.scalar.empty() &&
         value.scalar.find_first_not_of("0123456789+-.eE") == std::string::npos;
}

}  // namespace

bool is_tool_name(std::string_view name) {
  const auto is_control = [](char byte) { return static_cast<unsigned char>(byte) < ' '; };
  return !name.empty() && name.size() <= kMaxToolNameSize && std::ranges::none_of(name, is_control);
}

Result<Judge> call_question(const std::string& tool, const JsonValue& arguments,
                            Judge::Matter matter) {
  if (!is_tool_name(tool))
    return fail("a call must name its tool, in up to 256 bytes of plain text");
  if (!arguments.is_object() && arguments.type() != JsonValue::Type::kNull)
    return fail("the arguments of a call must be an object");
  return Judge{.matter = matter,
               .names = {tool},
               .details = arguments.is_object() ? wire_text(arguments) : "{}"};
}

std::string denied_call(const std::string& id, bool is_stateless, const std::string& reason) {
  return result_message(
      id, completed(tool_result({"redoubt denied this call: " + reason}, true), is_stateless));
}

std::vector<ArgumentValue> list_arguments(const JsonValue& arguments) {
  std::vector<ArgumentValue> list;
  list_value(arguments, 0, list);
  return list;
}

Result<JsonValue> arguments_of(const std::vector<ArgumentValue>& list) {
  if (list.size() > kMaxArgumentValues)
    return fail(concat("the arguments of a call have more than ", kMaxArgumentValues, " values"));
  JsonValue top(JsonValue::Type::kArray);
  std::vector<JsonValue*> open = {&top};
  for (const ArgumentValue& value : list) {
    if (value.depth >= open.size() || !is_sound(value))
      return fail("the arguments of a call are malformed");
    open.resize(value.depth + size_t{1});
    // With a repeated key, a preview that is cut short might not show the value that counts.
    if (open.back()->is_object() &&
        std::ranges::count(open.back()->items(), value.key, &JsonValue::key) > 0)
      return fail("the arguments of a call are malformed");
    JsonValue& added = open.back()->mutable_items().emplace_back(value.type, value.scalar);
    added.set_key(value.key);
    if (added.is_array() || added.is_object()) open.push_back(&added);
  }
  if (top.items().size() != 1) return fail("the arguments of a call are malformed");
  return std::move(top.mutable_items()[0]);
}

JsonValue with_bytes_restored(JsonValue arguments) {
  arguments.replace_text(restore_bytes(arguments.text()));
  for (JsonValue& item : arguments.mutable_items()) item = with_bytes_restored(std::move(item));
  return arguments;
}

}  // namespace redoubt::mcp
