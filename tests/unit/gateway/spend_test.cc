#include <algorithm>
#include <random>

#include <gtest/gtest.h>

#include "gateway/observe/reply_reader.h"
#include "gateway/spend/call_estimate.h"
#include "gateway/spend/token_ledger.h"
#include "store/token_file.h"
#include "support/temporary_directory.h"

namespace redoubt::gateway {
namespace {

using policy::ModelApi;

CallEstimate estimate_of(ModelApi api, std::string_view body, const std::string& target = "/") {
  return estimate_call({api}, {.method = "POST", .target = target}, body).value();
}

TEST(CallEstimate, TakesOnlyALimitThatTheServerIsSureToObey) {
  using enum ModelApi;
  const std::vector<std::tuple<ModelApi, std::string, uint64_t>> cases = {
      {kMessages, R"({"max_tokens": 50})", 50},
      {kMessages, R"({"max_tokens": 1, "max_tokens": 900, "max_tokens": 2})", 900},
      {kMessages, R"({"max_tokens": 1, "MAX_TOKENS": 900})", 900},
      {kMessages, R"({"MAX_TOKENS": 1})", 128'000},
      {kMessages, R"({"max_tokens": 1, "max_tokens": null})", 128'000},
      {kMessages, R"({"max_output_tokens": 1, "metadata": {"max_tokens": 1}})", 128'000},
      {kCompletions, R"({"max_completion_tokens": 10, "n": 8})", 80},
      {kCompletions, R"({"max_tokens": 10, "n": null, "prompt": ["a", "b"]})", 20},
      {kCompletions, R"({"max_tokens": 1, "n": "8"})", 4096},
      {kResponses, R"({"max_output_tokens": 200000})", 200'000},
      {kResponses, R"({"max_tokens": 1})", 128'000},
      {kGemini, R"({"generationConfig": {"maxOutputTokens": 7, "candidateCount": 2}})", 14},
      {kGemini, R"({"generationConfig": {"maxOutputTokens": 7}, "generation_config": {}})",
       128'000},
      {kGemini, R"({"generationConfig/maxOutputTokens": 7})", 128'000},
      {kOllama, R"({"options": {"num_predict": -1}})", 128'000},
      {kEmbeddings, R"({"input": "a"})", 0}};
  for (const auto& [api, body, output] : cases)
    EXPECT_EQ(estimate_of(api, body).output, output) << body;
}

TEST(CallEstimate, CoversInputThatIsNotInTheRequest) {
  const std::map<std::string, uint64_t> beyond_its_bytes = {
      {R"({"input": [{"id": "a", "content": "b"}], "tools": [{"type": "function"}]})", 0},
      {R"({"tools": [{"input_schema": {"type": "object", "properties": {"file_id": {}}}}]})", 0},
      {R"({"messages": [{"content": [{"type": "image", "source": {"data": "AAAA"}}]}]})", 50'000},
      {R"({"input": [{"content": [{"image_url": "data:image/png,AAAAA"}]}]})", 50'000 - 20},
      {R"({"tools": [{"type": "web_search"}]})", 250'000},
      {R"({"tools": [{"google_search": {}}]})", 250'000},
      {R"({"previous_response_id": "resp_1"})", 1'000'000},
      {R"({"input": [{"id": "msg_1"}]})", 1'000'000},
      {R"({"cachedContent": "cachedContents/1"})", 1'000'000},
      {R"({"contents": [{"parts": [{"inlineData": {"mimeType": "application/pdf"}}]}]})",
       1'000'000},
      {R"({"messages": [{"content": [{"type": "document"}]}]})", 1'000'000}};
  for (const auto& [body, more] : beyond_its_bytes)
    EXPECT_EQ(estimate_of(ModelApi::kResponses, body).input, body.size() + 1000 + more) << body;
}

TEST(CallEstimate, AtAnUnknownHostOnlyWhatMayNameAModelIsACall) {
  const auto is_call = [](std::string_view body, std::string_view type) {
    net::MessageHead head{.method = "POST", .target = "/messages"};
    head.headers.add("content-type", type);
    return estimate_call({ModelApi::kMessages, false}, head, body).has_value();
  };
  EXPECT_FALSE(is_call(R"({"content": {"model": "a"}})", "application/json"));
  EXPECT_FALSE(is_call("--boundary", "multipart/form-data"));
  EXPECT_FALSE(is_call("to=a", "application/x-www-form-urlencoded"));
  EXPECT_FALSE(is_call("Jan 1 host kernel: up", "text/plain"));
  EXPECT_FALSE(is_call("", "application/json"));
  EXPECT_TRUE(is_call("+AHs-", "application/json; charset=utf-7"));
  EXPECT_TRUE(is_call(R"({"Model": "a"})", "application/x-www-form-urlencoded"));
  EXPECT_TRUE(is_call(R"({"model": "a"} and more)", "text/plain"));
}

// What a call that reserved 5,000 in and 700 out is charged in all.
uint64_t charge_for(std::string_view reply, bool is_whole, int status = 200,
                    const CallEstimate& estimate = {5000, 700}) {
  Budget memory(64 * kMiB);
  ReplyReader reader({.status = status}, memory);
  while (reader.read(reply)) {
  }
  if (is_whole) reader.note_end();
  reader.finish();
  const ReportedUsage reported = reader.reported();
  const gateway_protocol::TokenUsage more = unreported_usage(estimate, status, reported);
  return reported.usage.input + reported.usage.output + more.input + more.output;
}

std::string sse(const Strings& documents) {
  return concat("data: ", join(documents, "\n\ndata: "), "\n\n");
}

TEST(TokenCharge, IsTheReportedUsageWithCacheAndReasoning) {
  for (
      const char* reply : {
          R"({"type":"message","usage":{"input_tokens":1,"cache_read_input_tokens":90,
               "cache_creation_input_tokens":9,"output_tokens":20}})",
          R"({"type":"message","usage":{"input_tokens":1,"output_tokens":2,"iterations":[
               {"input_tokens":99,"output_tokens":18},{"input_tokens":1,"output_tokens":2}]}})",
          R"({"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":5,"total_tokens":120}})",
          R"({"choices":[],"x_groq":{"usage":{"prompt_tokens":100,"completion_tokens":20}}})",
          R"({"object":"response.compaction","usage":{"input_tokens":100,"output_tokens":20}})",
          R"({"usageMetadata":{"promptTokenCount":100,"thoughtsTokenCount":20}})",
          R"({"done":false} {"done":true,"prompt_eval_count":100,"eval_count":20})",
          R"({"usage":{"inputTokens":10,"cacheReadInputTokens":90,"outputTokens":20}})"})
    EXPECT_EQ(charge_for(reply, true), 120U) << reply;
  EXPECT_EQ(charge_for(R"({"object":"list","usage":{"prompt_tokens":9}})", true, 200, {5000, 0}),
            9U);
}

TEST(TokenCharge, WhatAReplyHasNotReportedIsChargedAsReserved) {
  const std::string start =
      R"({"type":"message_start","message":{"usage":{"input_tokens":100,"output_tokens":1}}})";
  const std::string end =
      R"({"type":"message_delta","delta":{"stop_reason":"a"},"usage":{"output_tokens":20}})";
  const std::string running =
      R"({"usageMetadata":{"promptTokenCount":100,"candidatesTokenCount":2}})";
  const std::string completed =
      R"({"type":"response.completed","response":{"usage":{"input_tokens":100,"output_tokens":20}}})";
  EXPECT_EQ(charge_for(sse({start, end}), false), 120U);
  EXPECT_EQ(charge_for(sse({completed}), false), 120U);
  EXPECT_EQ(charge_for(sse({start}), false), 800U);
  EXPECT_EQ(charge_for(sse({start}), true), 800U);
  EXPECT_EQ(charge_for(sse({start}), false, 200, {5000, 700, true}), 5700U);
  EXPECT_EQ(charge_for(sse({running}), false), 800U);
  EXPECT_EQ(charge_for(sse({running, "{unreadable"}), true), 800U);
  EXPECT_EQ(charge_for(sse({R"({"choices":[{"finish_reason":"stop"}]})", "[DONE]"}), true), 5700U);
  EXPECT_EQ(charge_for(R"({"object":"response","status":"queued","usage":null})", true), 5700U);
  EXPECT_EQ(charge_for("", false, 0), 5700U);
  EXPECT_EQ(charge_for("", true, 504), 5700U);
  for (const int refused : {400, 429, 500, 529}) EXPECT_EQ(charge_for("{}", true, refused), 0U);
}

TEST(TokenCharge, WithoutUsageATextIsChargedByItsSizeWhateverLimitWasStated) {
  const CallEstimate brief = estimate_of(ModelApi::kCompletions, R"({"max_completion_tokens":1})");
  const std::string text = concat(R"({"choices":[{"text":")", std::string(9000, 'a'), R"("}])");
  const std::string reply = sse({text + "}", "[DONE]"});
  EXPECT_EQ(charge_for(reply, true, 200, brief), brief.input + reply.size());
  const std::string usage = R"(,"usage":{"prompt_tokens":1,"completion_tokens":2}})";
  EXPECT_EQ(charge_for(text + usage, true, 200, brief), 3U);
  const CallEstimate embedding = estimate_of(ModelApi::kEmbeddings, "{}");
  EXPECT_EQ(charge_for(reply, true, 200, embedding), embedding.input);

  Budget memory(0);
  net::MessageHead head{.status = 200};
  head.headers.add("content-encoding", "unknown");
  EXPECT_EQ(unreported_usage(brief, 200, ReplyReader(head, memory).reported()).output, 128'000U);
}

TEST(TokenCharge, AReplyThatTheSandboxCanShapeIsNotBelieved) {
  const std::string reply = R"({"usageMetadata":{"promptTokenCount":1}})";
  const auto charge = [&](std::string_view body, const std::string& target) {
    return charge_for(reply, true, 200, estimate_of(ModelApi::kGemini, body, target));
  };
  EXPECT_EQ(charge("{}", "/?alt=sse"), 1U);
  for (const char* target : {"/?alt=proto", "/?%24alt=proto", "/?a=1&fields=usageMetadata"})
    EXPECT_EQ(charge("{}", target), 129'002U) << target;
  for (const char* body : {"[1]", "\x0a\x02hi", ""}) EXPECT_EQ(charge(body, "/"), 1'128'000U);
}

TokenLedger ledger_in(const Directory& sandbox, bool is_fork, uint64_t limit) {
  EXPECT_TRUE(store::begin_token_file(sandbox, true, is_fork));
  return TokenLedger::map(store::open_token_file(sandbox).value(), limit).value();
}

TEST(TokenLedger, ABuildsStepsShareWhatEachUsedButNotWhatItLeftReserved) {
  using enum TokenLedger::Admission;
  const TemporaryDirectory build;
  const auto step = [&] {
    const TemporaryDirectory sandbox;
    EXPECT_TRUE(store::begin_token_file(sandbox, true, false, build.path_of("reads")));
    return TokenLedger::map(store::open_token_file(sandbox).value(), 100).value();
  };
  TokenLedger first = step();
  ASSERT_EQ(first.reserve(70), kReserved);
  ASSERT_EQ(first.reserve(500), kReserved);
  first.settle(70, 60);
  TokenLedger second = step();
  EXPECT_EQ(second.reserve(50), kBusy);
  first.release_all();
  ASSERT_EQ(second.reserve(50), kReserved);
  second.settle(50, 40);
  EXPECT_EQ(step().reserve(1), kSpent);
}

TEST(TokenLedger, ASandboxAndItsForkOvershootByLessThanOneCall) {
  constexpr uint64_t kLimit = 10'000;
  std::mt19937 random(15);
  const TemporaryDirectory original;
  const TemporaryDirectory fork;
  for (int round = 0; round < 100; ++round) {
    std::vector<TokenLedger> ledgers;
    ledgers.push_back(ledger_in(original, false, kLimit));
    ASSERT_TRUE(store::share_token_file(original, fork));
    ledgers.push_back(ledger_in(fork, true, kLimit));
    std::vector<std::pair<uint64_t, uint64_t>> under_way;  // what each reserves, and will use
    uint64_t used = 0;
    uint64_t last = 0;
    for (bool is_spent = false; !is_spent;) {
      TokenLedger& ledger = ledgers[random() % 2];
      const uint64_t wanted = 1 + (random() % 4000);
      const TokenLedger::Admission admission = ledger.reserve(wanted);
      is_spent = admission == TokenLedger::Admission::kSpent;
      if (admission == TokenLedger::Admission::kReserved) {
        last = random() % (wanted + 1);
        used += under_way.emplace_back(wanted, last).second;
      }
      ASSERT_TRUE(admission != TokenLedger::Admission::kBusy || !under_way.empty());
      if (under_way.empty() || random() % 3 != 0) continue;
      std::ranges::shuffle(under_way, random);
      ledger.settle(under_way.back().first, under_way.back().second);
      under_way.pop_back();
    }
    EXPECT_GE(used, kLimit);
    EXPECT_LT(used - last, kLimit);
  }
}

}  // namespace
}  // namespace redoubt::gateway
