#include "policy/model_routes.h"

#include <gtest/gtest.h>

#include "policy/decide.h"
#include "policy/packed_policy.h"
#include "policy/profiles.h"
#include "policy/token_count.h"
#include "support/test_user.h"

namespace redoubt::policy {
namespace {

// `line` is "METHOD HOST/PATH".
HttpRequest model_request(std::string_view line) {
  const Halves words = cut(line, ' ');
  const size_t slash = words.after.find('/');
  return {.method = std::string(words.before),
          .host = net::HostName::parse(words.after.substr(0, slash)).value(),
          .port = 443,
          .target = net::RequestTarget::parse(words.after.substr(slash)).value()};
}

Policy capped_with_own_endpoint() {
  return {.limits = {.tokens = 1000},
          .unlisted = Action::kAllow,
          .endpoints = {{.server = {"llm.corp.test", 443},
                         .prefix = "/llm",
                         .provider_host = "api.openai.com",
                         .named_by = "OPENAI_BASE_URL"}}};
}

std::string treatment_of(const HttpRequest& request) {
  // As the gateway gets it.
  const Policy policy =
      unpack_network_policy(pack_network_policy(capped_with_own_endpoint())).value();
  if (has_text(decide(policy, request).reason, "cannot be counted")) return "refused";
  const auto route = model_route(policy, request);
  if (!route) return "free";
  return route->is_certain ? "counted" : "counted if it names a model";
}

TEST(ModelRoutes, UnderACapAWriteToAProviderIsCountedKnownToBeFreeOrRefused) {
  const std::map<std::string, Strings> expected = {
      {"counted",
       {"POST api.anthropic.com/v1/messages?beta=true", "POST api.anthropic.com/V1/Messages/",
        "POST chatgpt.com/backend-api/codex/responses/compact", "POST api.openai.com/v1/embeddings",
        "POST generativelanguage.googleapis.com/v1beta/models/m:streamGenerateContent",
        "POST bedrock-runtime.us-east-1.amazonaws.com/model/a%2Fb/converse-stream",
        "POST llm.corp.test/llm/responses", "POST any.test/v1/chat/completions",
        "POST any.test/v1/chat%2Fcompletions", "PUT any.test/v1/chat/completions;a"}},
      {"counted if it names a model", {"POST any.test/v1/messages", "POST localhost/api/chat"}},
      {"free",
       {"POST api.anthropic.com/v1/messages/count_tokens", "GET api.openai.com/v1/models",
        "POST api.openai.com/v1/files", "POST api.githubcopilot.com/mcp/readonly",
        "POST llm.corp.test/tickets", "POST any.test/v1/threads/runs", "GET any.test/messages",
        "PUT bucket.test/logs/messages"}},
      {"refused",
       {"POST api.anthropic.com/v1/messages/batches", "POST any.test/v1/batches",
        "POST generativelanguage.googleapis.com/v1beta/models/m:batchGenerateContent",
        "POST generativelanguage.googleapis.com/v1beta/cachedContents",
        "POST api.openai.com/v1/threads/runs", "POST api.openai.com/v1/fine_tuning/jobs",
        "POST api.openai.com/v1/threads/runs;/cancel/..%2F..%2Fruns",
        "POST openrouter.ai/api/v2/new", "POST llm.corp.test/llm/threads/runs"}}};
  for (const auto& [treatment, lines] : expected) {
    for (const std::string& line : lines)
      EXPECT_EQ(treatment_of(model_request(line)), treatment) << line;
  }
}

TEST(ModelRoutes, AnOverriddenMethodAndAWebSocketDoNotGetRoundTheCap) {
  HttpRequest request = model_request("GET api.openai.com/v1/responses");
  EXPECT_EQ(treatment_of(request), "free");
  request.facts.method_overrides = {"post"};
  EXPECT_EQ(treatment_of(request), "counted");
  for (const char* line : {"GET any.test/v1/realtime", "GET api.x.ai/a", "GET any.test/chat"}) {
    request = model_request(line);
    request.facts.is_websocket = true;
    EXPECT_EQ(treatment_of(request), has_text(line, "/chat") ? "free" : "refused") << line;
  }
}

TEST(ModelRoutes, ATunnelToAProviderIsRefusedOnlyUnderACap) {
  Policy policy = capped_with_own_endpoint();
  const auto tunnel_to = [&](const char* host) {
    policy.rules = {{.host = HostPattern::parse(host).value(), .inspect = false}};
    return decide_tunnel(policy, net::HostName::parse(host).value(), 443).value().action;
  };
  EXPECT_EQ(tunnel_to("api.anthropic.com"), Action::kDeny);
  EXPECT_EQ(tunnel_to("llm.corp.test"), Action::kDeny);
  EXPECT_EQ(tunnel_to("db.test"), Action::kAllow);
  policy.limits.tokens.reset();
  EXPECT_EQ(tunnel_to("api.anthropic.com"), Action::kAllow);
  EXPECT_FALSE(refuse_uncounted(policy, model_request("POST api.openai.com/v1/batches")));
}

TEST(ModelRoutes, ACapRefusesNothingThatAModelsProfileAllows) {
  const TestUser user;
  size_t checked = 0;
  for (const char* name :
       {"anthropic", "claude", "codex", "copilot", "gemini", "ollama", "openai", "opencode"}) {
    const PolicyFlags flags = user.policy_file(find_profile(name).value().text);
    const Policy policy = user.load_policy(flags).value();
    for (const NetworkRule& rule : policy.rules) {
      for (const std::string& pattern : contains(rule.methods, "POST") ? rule.paths : Strings()) {
        const std::string path = replace_all(replace_all(pattern, "*ener", "gener"), "*", "a");
        EXPECT_NE(treatment_of(model_request(concat("POST ", rule.host.str(), path))), "refused")
            << name << path;
        ++checked;
      }
    }
  }
  EXPECT_GT(checked, 50U);
}

TEST(TokenCount, IsReadAsPeopleWriteIt) {
  const std::map<std::string, uint64_t> counts = {
      {"1", 1},           {"500k", 500'000}, {" 2M ", 2'000'000},  {"1.5 m", 1'500'000},
      {"20,000", 20'000}, {"1_000", 1000},   {"2B", 2'000'000'000}};
  for (const auto& [text, count] : counts) EXPECT_EQ(parse_token_count(text), count) << text;
  for (const char* text : {"", "0", "-1", "k", "1,5", "1,5M", "2MB", "2MiB", "1.5", "1e6", "1001B",
                           "99999999999999999999", "999999999999999B"})
    EXPECT_FALSE(parse_token_count(text)) << text;
  EXPECT_EQ(format_token_count(999), "999");
  EXPECT_EQ(format_token_count(1'234'567), "1,234,567");
}

TEST(TokenCount, AFlagBeatsAFileAndACeilingBoundsBoth) {
  const TestUser user;
  PolicyFlags flags = user.policy_file("[limits]\ntokens = 5000");
  EXPECT_EQ(user.load_policy(flags).value().limits.tokens, 5000U);
  flags.limits["tokens"] = "3M";
  EXPECT_EQ(user.load_policy(flags).value().limits.tokens, 3'000'000U);
  user.set_ceiling("[limits]\ntokens = \"2M\"");
  EXPECT_EQ(user.load_policy(flags).value().limits.tokens, 2'000'000U);
  EXPECT_EQ(user.load_policy({}).value().limits.tokens, 2'000'000U);
}

}  // namespace
}  // namespace redoubt::policy
