#pragma once

#include <span>
#include <string_view>

#include "policy/effect.h"

// The catalogue's data. A column lists alternatives, and hosts and paths are patterns. Paths are in
// lower case, since a restriction ignores case; only the tables of reads keep theirs.
//
// A request is looked up in this order: reading, harmless, irreversible, harmless under a prefix,
// and last the known APIs, where whatever is left asks. Whether it issues a credential is a
// question of its own. tests/e2e/catalogue checks the tables against the APIs' own descriptions.
namespace redoubt::policy::catalogue {

struct KnownCall {
  std::string_view hosts;  // in AWS's tables, the services as their signatures name them
  std::string_view methods;
  std::string_view paths;
  std::string_view what{};
  Effect::Kind effect = Effect::Kind::kKnownCall;  // only in the tables of irreversible calls
};

struct AwsActions {
  std::string_view service;
  std::string_view actions;
};

constexpr std::string_view kAny = "*";
constexpr std::string_view kWrites = "POST PUT PATCH DELETE";
constexpr std::string_view kUploads = "POST PUT PATCH";

constexpr std::string_view kGitHub = "api.github.com api.*.ghe.com";
constexpr std::string_view kGoogle = "*.googleapis.com";
constexpr std::string_view kSlack = "slack.com *.slack.com slack-gov.com *.slack-gov.com";
constexpr std::string_view kOpenAi = "api.openai.com *.api.openai.com";
constexpr std::string_view kNpm =
    "registry.npmjs.org registry.npmjs.com registry.yarnpkg.com npm.pkg.github.com";
constexpr std::string_view kModelHosts =
    "api.anthropic.com api.openai.com *.api.openai.com chatgpt.com "
    "generativelanguage.googleapis.com";

// The "forge" tables are for GitHub's REST API and Gitea's, with the paths that they have at
// api.github.com.

// Calls that only read, though their method is not GET or their API also writes by GET.
std::span<const KnownCall> reading_calls();
std::span<const KnownCall> reading_forge_calls();
std::span<const KnownCall> reading_aws_calls();
std::span<const AwsActions> reading_aws_actions();
// Google's reads are known by how their paths end, but not where the caller chooses that end.
std::span<const KnownCall> reading_google_verbs();
std::span<const KnownCall> calls_ending_in_a_name();

// Everyday writes, which can be undone and give nobody access.
std::span<const KnownCall> harmless_calls();
std::span<const KnownCall> harmless_prefixed_calls();
std::span<const KnownCall> harmless_forge_calls();
std::span<const KnownCall> harmless_aws_calls();
std::span<const AwsActions> harmless_aws_actions();
std::string_view harmless_github_mutations();

// Irreversible calls, except a git push, which is judged by its refs. The first matching row names
// the effect.
std::span<const KnownCall> irreversible_calls();
std::span<const KnownCall> irreversible_forge_calls();
std::span<const AwsActions> irreversible_aws_actions();

// The requests that may write at each API that the catalogue knows, except AWS.
std::span<const KnownCall> known_apis();

// Calls whose reply has a credential, or that make the server accept one.
std::span<const KnownCall> issuing_calls();
std::span<const KnownCall> issuing_forge_calls();
std::span<const KnownCall> issuing_aws_calls();
std::span<const AwsActions> issuing_aws_actions();

}  // namespace redoubt::policy::catalogue
