#include "gateway/observe/model_apis.h"

#include <algorithm>

#include "net/request_target.h"

namespace redoubt::gateway {
namespace {

using gateway_protocol::kMaxModelNameSize;
using Type = JsonValue::Type;

bool is_there(const JsonValue& value) {
  return value.type() != Type::kNull;
}

uint64_t tokens(const JsonValue& value) {
  return std::clamp<int64_t>(value.number(), 0, INT32_MAX);
}

// Arguments come as JSON, or as a string with JSON in it.
std::string spelled(const JsonValue& arguments) {
  return arguments.type() == Type::kText || !is_there(arguments) ? arguments.text()
                                                                 : arguments.str();
}

gateway_protocol::TokenUsage anthropic_usage(const JsonValue& usage) {
  const uint64_t cached = tokens(usage["cache_read_input_tokens"]);
  return {.input =
              tokens(usage["input_tokens"]) + cached + tokens(usage["cache_creation_input_tokens"]),
          .cached = cached,
          .output = tokens(usage["output_tokens"])};
}

// The totals leave out a compaction and an advisor's turn, which are only among the iterations.
void count_anthropic(const JsonValue& usage, bool is_at_start, ReplyNotes& notes) {
  notes.count(anthropic_usage(usage), !is_at_start && is_there(usage["output_tokens"]));
  gateway_protocol::TokenUsage all;
  for (const JsonValue& iteration : usage["iterations"].items()) {
    const gateway_protocol::TokenUsage one = anthropic_usage(iteration);
    all = {all.input + one.input, all.cached + one.cached, all.output + one.output};
  }
  notes.count(all, false);
}

// In the names of Chat Completions or of Responses. xAI has its reasoning only in the total.
void count_openai(const JsonValue& usage, ReplyNotes& notes) {
  const bool is_chat = is_there(usage["prompt_tokens"]);
  const uint64_t input = tokens(usage[is_chat ? "prompt_tokens" : "input_tokens"]);
  const JsonValue& output = usage[is_chat ? "completion_tokens" : "output_tokens"];
  const JsonValue& details = usage[is_chat ? "prompt_tokens_details" : "input_tokens_details"];
  const uint64_t total = std::max(tokens(usage["total_tokens"]), input + tokens(output));
  notes.count({.input = input, .cached = tokens(details["cached_tokens"]), .output = total - input},
              is_there(output));
}

// Those that the provider runs itself are "server_tool_use" and "mcp_tool_use".
bool is_tool_use(const JsonValue& block) {
  return block["type"].text().ends_with("tool_use");
}

void read_anthropic(const JsonValue& event, ReplyNotes& notes) {
  const std::string& type = event["type"].text();
  const JsonValue& message = type == "message_start" ? event["message"] : event;
  notes.set_model("anthropic", message["model"].text());
  count_anthropic(message["usage"], type == "message_start", notes);
  for (const JsonValue& block : message["content"].items()) {
    if (is_tool_use(block))
      notes.tell_call(block["id"].text(), block["name"].text(), spelled(block["input"]));
  }
  const std::string place = concat(event["index"].number());
  if (const JsonValue& block = event["content_block"]; is_tool_use(block)) {
    notes.open_call(place, block["id"].text(), block["name"].text()).default_arguments =
        spelled(block["input"]);
  }
  if (ModelCall* call = notes.find_call(place))
    call->add_arguments(event["delta"]["partial_json"].text());
  if (type == "content_block_stop") notes.close_call(place);
  if (type == "message" || is_there(event["delta"]["stop_reason"])) notes.note_end();
  if (type == "message" || type == "message_stop") notes.end_answer();
}

// Nothing marks the end of one call, and some clients run it as soon as its JSON is whole.
void add_chat_call(const std::string& place, const std::string& id, const JsonValue& function,
                   ReplyNotes& notes) {
  const std::string& name = function["name"].text();
  const std::string arguments = spelled(function["arguments"]);
  ModelCall* call = notes.find_call(place);
  if (call == nullptr && name.empty() && trim(arguments).empty()) return;
  // Some servers give every call the same index.
  if (call == nullptr || (!id.empty() && !call->id.empty() && !id.starts_with(call->id))) {
    call = &notes.open_call(place, id, name);
  } else if (name != call->tool && call->tool.size() < kMaxModelNameSize) {
    call->tool += name.substr(0, kMaxModelNameSize);
  }
  call->add_arguments(arguments);
  call->add_arguments(function["input"].text());
  if (!arguments.empty() && call->nesting.is_closed()) notes.close_call(place);
}

void read_chat(const JsonValue& event, ReplyNotes& notes) {
  notes.set_model("openai-chat", event["model"].text());
  for (const JsonValue& choice : event["choices"].items()) {
    const JsonValue& message = is_there(choice["delta"]) ? choice["delta"] : choice["message"];
    const std::string place = concat(choice["index"].number(), "/");
    add_chat_call(place, "", message["function_call"], notes);
    for (const JsonValue& call : message["tool_calls"].items()) {
      add_chat_call(concat(place, call["index"].number()), call["id"].text(),
                    is_there(call["custom"]) ? call["custom"] : call["function"], notes);
    }
    if (!choice["finish_reason"].text().empty()) notes.close_calls(place);
  }
  count_openai(is_there(event["usage"]) ? event["usage"] : event["x_groq"]["usage"], notes);
}

// A stream has each call up to three times: with its arguments' end, its own, and the answer's.
void tell_output_item(const JsonValue& item, ReplyNotes& notes) {
  const std::string& type = item["type"].text();
  if (!type.ends_with("_call") && type != "mcp_approval_request" && type != "program") return;
  notes.drop_call(item["id"].text());
  std::string arguments;
  for (const char* key :
       {"arguments", "input", "action", "actions", "operation", "queries", "code"}) {
    if (arguments.empty()) arguments = spelled(item[key]);
  }
  notes.tell_call(
      item[is_there(item["call_id"]) ? "call_id" : "id"].text(),
      is_there(item["name"]) ? item["name"].text() : type.substr(0, type.rfind("_call")), arguments,
      true);
}

void read_responses(const JsonValue& event, ReplyNotes& notes) {
  const std::string& type = event["type"].text();
  const JsonValue& response = is_there(event["response"]) ? event["response"] : event;
  notes.set_model("openai-responses", response["model"].text());
  const JsonValue& item = event["item"];
  if (type == "response.output_item.added" && is_there(item["call_id"]) && is_there(item["name"]))
    notes.open_call(item["id"].text(), item["call_id"].text(), item["name"].text());
  if (ModelCall* call = notes.find_call(event["item_id"].text());
      call != nullptr && is_there(event["item_id"])) {
    call->add_arguments(event["delta"].text());
    if (type.ends_with(".done")) {
      notes.tell_call(call->id, call->tool,
                      spelled(event[is_there(event["input"]) ? "input" : "arguments"]), true);
      notes.drop_call(event["item_id"].text());
    }
  }
  if (type == "response.output_item.done") tell_output_item(item, notes);
  for (const JsonValue& output : response["output"].items()) tell_output_item(output, notes);
  count_openai(response["usage"], notes);
  if (!contains(Strings{"", "response.completed", "response.incomplete", "response.failed"}, type))
    return;
  notes.note_end();
  notes.end_answer();
}

// Vertex AI can stream the arguments, as values with their paths. Those are kept as a list.
void add_gemini_call(const std::string& place, const JsonValue& function, ReplyNotes& notes) {
  ModelCall* call = notes.find_call(place);
  if (call == nullptr || !function["name"].text().empty()) {
    call = &notes.open_call(place, function["id"].text(), function["name"].text());
    call->default_arguments = spelled(function["args"]);
  }
  for (const JsonValue& part : function["partialArgs"].items())
    call->add_arguments(concat(call->arguments.empty() ? "[" : ",", part.str()));
  if (function["willContinue"].flag()) return;
  if (!call->arguments.empty()) call->add_arguments("]");
  notes.close_call(place);
}

void read_gemini(const JsonValue& event, ReplyNotes& notes) {
  notes.set_model("gemini", event["modelVersion"].text());
  for (const JsonValue& candidate : event["candidates"].items()) {
    for (const JsonValue& part : candidate["content"]["parts"].items()) {
      if (is_there(part["functionCall"]))
        add_gemini_call(concat(candidate["index"].number()), part["functionCall"], notes);
      // A tool that Google runs itself, such as its search.
      if (const JsonValue& call = part["toolCall"]; is_there(call))
        notes.tell_call(call["id"].text(), call["toolType"].text(), spelled(call["args"]));
      if (is_there(part["executableCode"]))
        notes.tell_call("", "code_execution", part["executableCode"].str());
    }
  }
  const JsonValue& usage = event["usageMetadata"];
  notes.count(
      {.input = tokens(usage["promptTokenCount"]) + tokens(usage["toolUsePromptTokenCount"]),
       .cached = tokens(usage["cachedContentTokenCount"]),
       .output = tokens(usage["candidatesTokenCount"]) + tokens(usage["thoughtsTokenCount"])},
      is_there(usage));  // a count of 0 is left out
}

// Of the rest only the usage is read: Ollama's own API, Bedrock's Converse, embeddings and images.
void read_other_usage(const JsonValue& event, ReplyNotes& notes) {
  const JsonValue& usage = event["usage"];
  if (is_there(event["prompt_eval_count"])) {
    notes.set_model("ollama", event["model"].text());
    notes.count(
        {.input = tokens(event["prompt_eval_count"]), .output = tokens(event["eval_count"])}, true);
    if (event["done"].flag()) notes.note_end();
  } else if (is_there(usage["inputTokens"])) {
    notes.set_model("bedrock", "");
    const uint64_t cached = tokens(usage["cacheReadInputTokens"]);
    notes.count({tokens(usage["inputTokens"]) + cached + tokens(usage["cacheWriteInputTokens"]),
                 cached, tokens(usage["outputTokens"])},
                is_there(usage["outputTokens"]));
  } else if (is_there(usage)) {
    notes.set_model("openai", event["model"].text());
    count_openai(usage, notes);
  }
}

bool is_gemini(const JsonValue& event) {
  return is_there(event["candidates"]) || is_there(event["usageMetadata"]);
}

}  // namespace

bool is_model_endpoint(std::string_view target) {
  const Strings segments = split(lower_case(net::decode_escapes(cut(target, '?').before)), '/');
  if (segments.empty()) return false;
  const std::string& last = segments.back();
  // One that runs in the background is fetched by its id.
  if (last.starts_with("resp_") && contains(segments, "responses")) return true;
  if (segments.size() >= 2 && contains(Strings{"api/chat", "api/generate", "responses/compact"},
                                       concat(segments[segments.size() - 2], "/", last)))
    return true;
  return last == "messages" || last == "completions" || last == "responses" ||
         (last == "invoke" && contains(segments, "model")) || last.ends_with("generatecontent") ||
         last.ends_with("rawpredict");
}

void read_model_document(const JsonValue& document, ReplyNotes& notes) {
  const std::string& type = document["type"].text();
  if (type.starts_with("response.") || document["object"].text() == "response") {
    read_responses(document, notes);
  } else if (type.starts_with("message") || type.starts_with("content_block_")) {
    read_anthropic(document, notes);
  } else if (is_there(document["choices"])) {
    read_chat(document, notes);
  } else if (is_gemini(document)) {
    read_gemini(document, notes);
  } else if (is_gemini(document["response"])) {
    // As Code Assist wraps it.
    read_gemini(document["response"], notes);
  } else {
    read_other_usage(document, notes);
  }
}

}  // namespace redoubt::gateway
