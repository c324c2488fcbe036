#include <gtest/gtest.h>

#include "secrets/vault.h"
#include "support/error_text.h"
#include "support/test_user.h"

namespace redoubt::profiles {
namespace {

constexpr const char* kMadeUpKey = "made-up-gateway-token-6b1f0c9d7e2a48f3";

// What stops a run with this profile before it asks for consent. Empty where nothing does.
std::string refusal_of(const TestUser& user, const std::string& profile) {
  const auto start = [&]() -> Result<secrets::Vault> {
    const policy::Policy policy = TRY(user.load_policy({.profiles = {profile}}));
    return secrets::Vault::open(policy.secrets, user.host.environment, user.host.directory);
  };
  return error_text(start());
}

// `assignments` has a space between each two.
void export_all(TestUser& user, std::string_view assignments) {
  for (const std::string& assignment : split(assignments, ' ')) {
    const Halves halves = cut(assignment, '=');
    user.host.environment[std::string(halves.before)] = halves.after;
  }
}

TEST(FitProfile, AnEndpointThatCannotBeUsedIsRefusedByName) {
  constexpr struct {
    const char* profile;
    const char* cause;
    const char* variables;
    const char* file = nullptr;
    const char* text = nullptr;
  } kCases[] = {
      {"claude", "Amazon Bedrock", "CLAUDE_CODE_USE_BEDROCK=1"},
      {"claude", "Vertex", "", "~/.claude/settings.json",
       R"({"env": {"CLAUDE_CODE_USE_VERTEX": 1}})"},
      {"claude", "be parsed", "", "~/.claude/settings.json", R"({"env": {"ANTHROPIC_BASE_URL": ")"},
      {"claude", "only over TLS", "ANTHROPIC_BASE_URL=http://llm.corp.test"},
      {"claude", "begin it with https://", "ANTHROPIC_BASE_URL=llm.corp.test"},
      {"anthropic", "password",
       "ANTHROPIC_BASE_URL=https://me:made-up-gateway-token-6b1f0c9d7e2a48f3@llm.corp.test"},
      {"anthropic", "a query or a *", "ANTHROPIC_BASE_URL=https://llm.corp.test/*"},
      {"openai", "is an address", "OPENAI_API_BASE=https://192.0.2.1/v1"},
      {"codex", "Amazon Bedrock", "", "~/.codex/config.toml", "model_provider = 'amazon-bedrock'"},
      {"codex", "is not defined", "", "~/.codex/config.toml", "model_provider = 'corp'"},
      {"gemini", "Vertex AI", "GOOGLE_GENAI_USE_VERTEXAI=true"},
      {"gemini", "Vertex AI", "", "~/.gemini/settings.json",
       R"({"security": {"auth": {"selectedType": "vertex-ai"}}})"},
      {"github", "host name alone", "GH_HOST=llm.corp.test/api"}};
  for (const auto& [profile, cause, variables, file, text] : kCases) {
    TestUser user;
    for (const char* name : {"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY"})
      user.host.environment[name] = kMadeUpKey;
    EXPECT_EQ(refusal_of(user, profile), "");
    export_all(user, variables);
    if (file != nullptr) user.write(file, text);
    const std::string said = refusal_of(user, profile);
    EXPECT_PRED2(has_text, said, cause);
    EXPECT_PRED2(has_text, said, "fix: ");
    EXPECT_FALSE(has_text(said, kMadeUpKey)) << said;
  }
}

TEST(FitProfile, WhatOpencodeCannotHaveBrokeredIsRefusedByName) {
  const auto provider_at = [](const char* url) {
    return concat(R"({"model": "corp/big", "provider": {"corp": {"models": {"big": {}},
        "npm": "@ai-sdk/openai-compatible", "options": {"baseURL": ")",
                  url, "\"}}}}");
  };
  const struct {
    std::string settings;
    const char* logins;
    const char* words;
  } cases[] = {
      {"{}", "{}", "opencode auth login"},
      {R"({"model": "amazon-bedrock/m"})", "{}", "it is Amazon Bedrock"},
      {R"({"model": "rare/m"})", R"({"rare": {"type": "api", "key": "made-up-key-6b1f0c9d7e2a"}})",
       "provider.rare.options.baseURL"},
      {provider_at("http://lan.test/v1"), "{}", "over plain HTTP"},
      {provider_at("{env:UNSET}"), "{}", "export that variable"},
      {"{}", R"({"https://corp.test": {"type": "wellknown"}})",
       "takes settings from https://corp.test"},
      {"{}", R"({"openai": {"type": "oauth"}})", "subscription's login"}};
  const TestUser user;
  for (const auto& [settings, logins, words] : cases) {
    user.write("~/.config/opencode/opencode.jsonc", settings);
    user.write("~/.local/share/opencode/auth.json", logins);
    EXPECT_PRED2(has_text, refusal_of(user, "opencode"), words);
  }
}

TEST(FitProfile, WhatCopilotCannotHaveBrokeredIsRefusedByName) {
  const std::string token = "GH_TOKEN=github_pat_made_up_6b1f0c9d7e2a48f3b5c1 ";
  const std::pair<std::string, const char*> cases[] = {
      {"", "export COPILOT_GITHUB_TOKEN"},
      {"GH_TOKEN=ghp_made_up_classic_6b1f0c9d7e2a48f3", "export COPILOT_GITHUB_TOKEN"},
      {token + "GH_HOST=git.corp.test", "git.corp.test, which has no Copilot"},
      {token + "GH_HOST=git.corp.test COPILOT_GH_HOST=github.com", "export COPILOT_GITHUB_TOKEN"},
      {token + "COPILOT_API_URL=https://llm.corp.test", "COPILOT_API_URL names"},
      {"COPILOT_PROVIDER_BASE_URL=https://llm.corp.test COPILOT_PROVIDER_TYPE=azure",
       "does not support"}};
  for (const auto& [variables, words] : cases) {
    TestUser user;
    export_all(user, variables);
    EXPECT_PRED2(has_text, refusal_of(user, "copilot"), words);
  }
  TestUser control;
  export_all(control, token);
  EXPECT_EQ(refusal_of(control, "copilot"), "");
}

}  // namespace
}  // namespace redoubt::profiles
