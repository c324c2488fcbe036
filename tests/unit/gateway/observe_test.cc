#include <gtest/gtest.h>

#include "gateway/observe/model_apis.h"
#include "gateway/observe/reply_reader.h"
#include "journal/traffic/model_records.h"

namespace redoubt::gateway {
namespace {

using gateway_protocol::ModelEvent;

std::string told(const ModelEvent& event) {
  if (event.kind == ModelEvent::Kind::kUnread) return "unread";
  if (event.kind == ModelEvent::Kind::kUsage)
    return concat(event.model, " ", event.usage.input, "/", event.usage.cached, "/",
                  event.usage.output);
  return concat(event.call_id, " ", event.tool, " ", event.arguments, event.is_cut ? " cut" : "");
}

// Its event, with "END" where the reply ended.
Strings read_reply(std::string_view body, size_t piece_size, int status = 200,
                   size_t memory = 64 * kMiB) {
  Budget budget(memory);
  ReplyReader reader({.status = status}, budget);
  Strings lines;
  for (size_t at = 0; at < body.size(); at += piece_size) {
    for (std::string_view piece = body.substr(at, piece_size); reader.read(piece);) {
    }
  }
  for (const ModelEvent& event : reader.take_events()) lines.push_back(told(event));
  lines.emplace_back("END");
  reader.finish();
  for (const ModelEvent& event : reader.take_events()) lines.push_back(told(event));
  return lines;
}

void expect_news(const std::string& body, const Strings& expected, int status = 200) {
  for (const size_t size : {1, 2, 7, 100'000})
    EXPECT_EQ(read_reply(body, size, status), expected) << size;
}

std::string events(const Strings& documents, std::string_view line_end = "\n") {
  std::string stream = concat(": hello", line_end);
  for (const std::string& document : documents)
    stream += concat("event: x", line_end, "data: ", document, line_end, line_end);
  return stream;
}

TEST(ModelReply, AnthropicStreamed) {
  const Strings stream = {
      R"({"type":"message_start","message":{"model":"m","usage":{"input_tokens":1,"cache_read_input_tokens":20,"cache_creation_input_tokens":300}}})",
      R"({"type":"content_block_start","index":0,"content_block":{"type":"text"}})",
      R"({"type":"content_block_delta","index":0,"delta":{"text":"half \ud83d"}})",
      R"({"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","name":"Bash","input":{}}})",
      R"({"type":"content_block_delta","index":1,"delta":{"partial_json":"{\"c\":"}})",
      R"({"type":"content_block_delta","index":1,"delta":{"partial_json":"\"ls\"}"}})",
      R"({"type":"content_block_stop","index":1})",
      R"({"type":"content_block_start","index":2,"content_block":{"type":"server_tool_use","id":"b","name":"web","input":{}}})",
      R"({"type":"content_block_stop","index":2})",
      R"({"type":"message_delta","usage":{"output_tokens":9}})",
      R"({"type":"message_stop"})"};
  for (const char* line_end : {"\n", "\r\n", "\r"})
    expect_news(events(stream, line_end),
                {R"(a Bash {"c":"ls"})", "b web {}", "m 321/20/9", "END"});
  expect_news(events({stream.begin(), stream.begin() + 5}),
              {"END", R"(a Bash {"c": cut)", "m 321/20/0"});
}

TEST(ModelReply, WhatTheProviderRunsItselfIsToldToo) {
  expect_news(
      events(
          {R"({"type":"response.output_item.done","item":{"type":"program","id":"i","call_id":"a","code":"await f"}})",
           R"({"type":"response.output_item.done","item":{"type":"program_output","call_id":"a"}})"}),
      {"a program await f", "END"});
  expect_news(
      events(
          {R"({"candidates":[{"content":{"parts":[{"toolCall":{"id":"b","toolType":"URL_CONTEXT","args":{"u":1}}}]}}]})"}),
      {R"(b URL_CONTEXT {"u":1})", "END"});
}

TEST(ModelReply, ChatCallsAreToldAsSoonAsTheyAreWhole) {
  const auto delta = [](std::string_view call) {
    return concat(R"({"model":"m","choices":[{"delta":{"tool_calls":[)", call, "]}}]}");
  };
  const Strings stream = {
      delta(R"({"index":0,"id":"a","function":{"name":"f","arguments":""}})"),
      delta(R"({"index":1,"id":"b","function":{"name":"g","arguments":"{\"x\":\"}"}})"),
      delta(R"({"index":0,"function":{"arguments":"{}"}})"),
      delta(R"({"index":1,"function":{"arguments":"\"}"}})"),
      delta(R"({"index":1,"id":"c","custom":{"name":"patch","input":"{} text"}})"),
      R"({"choices":[{"finish_reason":"tool_calls"}]})",
      R"({"choices":[],"usage":{"prompt_tokens":5,"completion_tokens":6}})",
      "[DONE]"};
  expect_news(events({stream.begin(), stream.begin() + 3}),
              {"a f {}", "END", R"(b g {"x":"} cut)"});
  expect_news(events(stream), {"a f {}", R"(b g {"x":"}"})", "c patch {} text", "m 5/0/6", "END"});
}

const Strings& responses_stream() {
  static const std::string item =
      R"({"type":"function_call","id":"i","call_id":"a","name":"f","arguments":"{}"})";
  static const Strings stream = {
      R"({"type":"response.output_item.added","item":{"type":"function_call","id":"i","call_id":"a","name":"f"}})",
      R"({"type":"response.function_call_arguments.delta","item_id":"i","delta":"{"})",
      R"({"type":"response.function_call_arguments.done","item_id":"i","arguments":"{}"})",
      R"({"type":"response.output_item.done","item":)" + item + "}",
      R"({"type":"response.completed","response":{"model":"m","usage":{"input_tokens":3,"input_tokens_details":{"cached_tokens":2},"output_tokens":1},"output":[)" +
          item + R"(,{"type":"local_shell_call","call_id":"b","action":{"command":["ls"]}}]}})"};
  return stream;
}

TEST(ModelReply, ResponsesTellsEachCallOnce) {
  expect_news(events(responses_stream()),
              {"a f {}", R"(b local_shell {"command":["ls"]})", "m 3/2/1", "END"});
  expect_news(events({responses_stream().begin(), responses_stream().begin() + 3}),
              {"a f {}", "END"});
}

TEST(ModelReply, AWebSocketCarriesSeveralAnswersInFragments) {
  std::string frames;
  for (const std::string& event : responses_stream()) {
    frames += concat("\x01\x03", event.substr(0, 3), "\x89\x01p\x80\x7e");
    frames += concat(static_cast<char>((event.size() - 3) >> 8),
                     static_cast<char>(event.size() - 3), event.substr(3));
  }
  const Strings lines = read_reply(frames, 1, 101);
  ASSERT_EQ(lines.size(), 4);
  expect_news(frames + frames,
              {lines[0], lines[1], "m 3/2/1", "a f {}", lines[1], "m 3/2/1", "END"}, 101);
}

TEST(ModelReply, GeminiInEveryForm) {
  const std::string call =
      R"({"candidates":[{"content":{"parts":[{"text":"\\\"]}"},{"functionCall":{"name":"f","args":{"a":1}}}]}}]})";
  const std::string usage =
      R"({"modelVersion":"m","usageMetadata":{"promptTokenCount":4,"candidatesTokenCount":2,"thoughtsTokenCount":3}})";
  for (const std::string& body : {events({call, call, usage}),
                                  concat("\xef\xbb\xbf[", call, "\n,", call, ",\r\n", usage, "]"),
                                  events({call, R"({"response":)" + call + "}", usage})}) {
    expect_news(body, {R"( f {"a":1})", R"( f {"a":1})", "END", "m 4/0/5"});
  }
  const auto part = [](std::string_view function) {
    return concat(R"({"candidates":[{"content":{"parts":[{"functionCall":)", function, "}]}}]}");
  };
  expect_news(
      events({part(R"({"name":"f","willContinue":true})"),
              part(R"({"partialArgs":[{"jsonPath":"$.a"}],"willContinue":true})"), part("{}")}),
      {R"( f [{"jsonPath":"$.a"}])", "END"});
}

TEST(ModelReply, OtherRepliesMakeNoEvents) {
  expect_news(R"({"ok":true,"messages":[{"type":"message","content":"hello"}]})", {"END"});
  expect_news("<html>{</html>\n", {"END"});
  expect_news(events(responses_stream()), {"END"}, 500);
}

TEST(ModelReply, WhatCannotBeReadIsSaidAndWhatFollowsIsRead) {
  const std::string call = responses_stream()[3];
  for (const std::string& bad :
       {std::string("{oops"), std::string(Splitter::kMaxDocumentSize + 1, 'x'),
        "[" + replace_all(std::string(500, 'x'), "x", join(Strings(500, "0"), ",") + ",") + "0]"}) {
    EXPECT_EQ(read_reply(events({bad, "]", call}), 65536), Strings({"unread", "a f {}", "END"}));
  }
  EXPECT_EQ(read_reply(events({call}), 50, 200, 20), Strings({"unread", "END"}));
}

TEST(ModelReply, EndpointsAreKnownOnAnyBase) {
  for (const char* target :
       {"/v1/messages?beta=true", "/api/openai/chat/completions/", "/backend-api/codex/responses",
        "/v1/responses/resp_1", "/v1beta/models/g:streamGenerateContent?alt=sse",
        "/v1/m%3AgenerateContent", "/v1/m:streamRawPredict"}) {
    EXPECT_TRUE(is_model_endpoint(target)) << target;
  }
  for (const char* target : {"/", "/v1/messages/count_tokens", "/v1/models?x=/messages"})
    EXPECT_FALSE(is_model_endpoint(target)) << target;
}

TEST(ModelRecord, ArgumentsCannotAddFieldsOrHideTheRecord) {
  for (const std::string& arguments :
       {std::string(R"({},"verdict":"deny")"), std::string(99, '[') + std::string(99, ']')}) {
    const auto record =
        JsonValue::parse(journal::model_record({.arguments = arguments})->fields.str());
    EXPECT_EQ(record.value()["arguments"].text(), arguments);
  }
  EXPECT_FALSE(journal::model_record({.tool = std::string(1000, 'x')}));
}

}  // namespace
}  // namespace redoubt::gateway
