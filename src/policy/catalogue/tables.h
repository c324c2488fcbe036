#pragma once

#include <span>
#include <string_view>

#include "policy/effect.h"

// The catalogue's data. A column lists alternatives, and hosts and paths are patterns. Paths are in
// lower case, since a restriction ignores case.
namespace redoubt::policy::catalogue {

struct KnownCall {
  std::string_view hosts;
  std::string_view methods;
  std::string_view paths;
  std::string_view what;
  Effect::Kind effect = Effect::Kind::kKnownCall;  // only in the tables of irreversible calls
};

struct AwsActions {
  std::string_view service;
  std::string_view actions;
};

constexpr std::string_view kGitHub = "api.github.com api.*.ghe.com";
constexpr std::string_view kModelHosts =
    "api.anthropic.com api.openai.com *.api.openai.com chatgpt.com "
    "generativelanguage.googleapis.com";

// Irreversible calls, except a git push, which is judged by its refs. The first matching row names
// the effect.
std::span<const KnownCall> irreversible_calls();
// The same for GitHub's REST API and Gitea's, with the paths that they have at api.github.com.
std::span<const KnownCall> irreversible_forge_calls();
std::span<const AwsActions> irreversible_aws_actions();

// Calls that only read, though their method is not GET.
std::span<const KnownCall> reading_calls();
std::span<const AwsActions> reading_aws_actions();

// Calls that issue a credential.
std::span<const KnownCall> issuing_calls();
std::span<const AwsActions> issuing_aws_actions();

}  // namespace redoubt::policy::catalogue
