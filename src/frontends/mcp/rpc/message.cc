#include "frontends/mcp/rpc/message.h"

#include <algorithm>

#include "base/json_parser.h"
#include "base/json_writer.h"

namespace redoubt::mcp {
namespace {

using Type = JsonValue::Type;

constexpr size_t kMaxDepth = 64;
constexpr size_t kMaxIdSize = 1024;
constexpr size_t kMaxMethodSize = 256;

bool is_id(const JsonValue& id) {
  const bool is_whole =
      id.type() == Type::kNumber && id.scalar().find_first_of(".eE") == std::string::npos;
  return (is_whole || id.is_text()) && id.scalar().size() <= kMaxIdSize;
}

bool is_method(const std::string& name) {
  const auto is_plain = [](char byte) { return byte > ' ' && byte < 0x7f; };
  return !name.empty() && name.size() <= kMaxMethodSize && std::ranges::all_of(name, is_plain);
}

// As readers that ignore case have it, or that stop at a NUL.
std::string folded(const std::string& key) {
  const std::string lower = lower_case(cut(key, '\0').before);
  return replace_all(replace_all(lower, "\u017f", "s"), "\u212a", "k");
}

// Go's decoder, for one, would take "Name" for "name".
Result<> refuse_lookalikes(const JsonValue& tree, std::initializer_list<std::string_view> judged) {
  for (const JsonValue& member : tree.items()) {
    const std::string plain = folded(member.key());
    for (const std::string_view key : judged) {
      if (member.key() != key && equal_ignoring_case(plain, key))
        return fail(concat("a message with a key that could be taken for \"", key, "\""));
    }
  }
  return {};
}

Result<> check_judged_keys(const JsonValue& body) {
  TRY(refuse_lookalikes(body,
                        {"name", "arguments", "tools", "instructions", "inputRequests", "code"}));
  for (const JsonValue& tool : body["tools"].items()) TRY(refuse_lookalikes(tool, {"name"}));
  for (const JsonValue& request : body["inputRequests"].items())
    TRY(refuse_lookalikes(request, {"method"}));
  return {};
}

Result<> check_members(const JsonValue& json, const Strings& allowed) {
  for (const JsonValue& member : json.items()) {
    if (member.key() == "jsonrpc" || member.key() == "id" || member.key() == "method") continue;
    if (!contains(allowed, member.key()))
      return fail("a message with a member that JSON-RPC lacks");
    if (!member.is_object()) return fail(concat("a message whose ", member.key(), " is no object"));
    TRY(check_judged_keys(member));
  }
  return {};
}

}  // namespace

std::string wire_text(const JsonValue& value) {
  return format_json(value, {.strings = JsonStrings::kUnicode});
}

Result<Message> Message::parse(std::string_view line) {
  const JsonOptions options{.form = JsonOptions::Form::kUnambiguous,
                            .strings = JsonStrings::kUnicode,
                            .mends_surrogates = true,
                            .max_depth = kMaxDepth,
                            .max_values = kMaxJsonValues};
  Message message{.json = TRY(parse_json(line, options))};
  JsonValue& json = message.json;
  if (json.is_array()) return fail("a batch; send its messages one at a time");
  if (json["jsonrpc"].text() != "2.0") return fail("not a message of JSON-RPC 2.0");
  if (const JsonValue* id = json.find("id")) {
    if (!is_id(*id)) return fail("a message whose id is neither a short text nor a whole number");
    message.id = wire_text(*id);
  }
  if (json["method"].exists()) {
    message.kind = message.id.empty() ? Kind::kNotification : Kind::kRequest;
    message.method = json["method"].text();
    if (!is_method(message.method)) return fail("a message whose method is not a plain name");
    // Some clients write this for no parameters.
    if (json["params"].type() == Type::kNull) json.erase("params");
    TRY(check_members(json, {"params"}));
    return message;
  }
  message.kind = Kind::kResponse;
  if (message.id.empty() || json["result"].exists() == json["error"].exists())
    return fail("neither a request nor a response");
  TRY(check_members(json, {"result", "error"}));
  return message;
}

Remains remains_of(std::string_view line) {
  JsonParser parser(line, {.form = JsonOptions::Form::kAsWritten,
                           .strings = JsonStrings::kUnicode,
                           .keeps = [](const Strings& path) { return path.size() == 1; }});
  const JsonValue json = parser.salvage();
  return {.id = is_id(json["id"]) ? wire_text(json["id"]) : "null",
          .is_response =
              !json["method"].exists() && (json["result"].exists() || json["error"].exists()),
          .code = json.items().empty() && !json.is_array() ? ErrorCode::kParse
                                                           : ErrorCode::kInvalidRequest};
}

std::string result_message(std::string_view id, const JsonObject& result) {
  return JsonObject().text("jsonrpc", "2.0").raw("id", id).raw("result", result.str()).str();
}

std::string error_message(std::string_view id, ErrorCode code, std::string_view text,
                          std::string_view data) {
  JsonObject error;
  error.number("code", static_cast<int>(code)).text("message", text);
  if (!data.empty()) error.raw("data", data);
  return JsonObject().text("jsonrpc", "2.0").raw("id", id).raw("error", error.str()).str();
}

JsonObject tool_result(const Strings& texts, bool is_error) {
  Strings blocks;
  for (const std::string& text : texts)
    blocks.push_back(JsonObject().text("type", "text").text("text", text).str());
  return JsonObject().raw("content", json_array(blocks)).flag("isError", is_error);
}

JsonObject completed(JsonObject result, bool is_stateless) {
  if (is_stateless) result.text("resultType", "complete");
  return result;
}

}  // namespace redoubt::mcp
