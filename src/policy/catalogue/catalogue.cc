#include "policy/catalogue/catalogue.h"

#include <algorithm>

#include "base/glob.h"
#include "policy/catalogue/aws.h"
#include "policy/catalogue/call_index.h"
#include "policy/catalogue/gitlab_secrets.h"
#include "policy/catalogue/paths.h"
#include "policy/catalogue/storage_settings.h"

namespace redoubt::policy {
namespace {

using namespace catalogue;

constexpr std::string_view kModelUploads = "/v1/files /v1/uploads/** /v1/audio/** /upload/*/files";
constexpr std::string_view kForgeHosts = "gitlab.* github.* *.ghe.com";

// A table for any API, and one for the forges.
class Tables {
 public:
  Tables(std::span<const KnownCall> anywhere, std::span<const KnownCall> at_forges)
      : anywhere_(anywhere), at_forges_(at_forges) {}

  const KnownCall* find(const net::HostName& host, const std::string& method,
                        const Strings& paths) const {
    const Strings at_forge = forge_paths(host, paths);
    const KnownCall* call =
        at_forge.empty() ? nullptr : at_forges_.find(host.str(), method, at_forge);
    return call != nullptr ? call : anywhere_.find(host.str(), method, paths);
  }

  bool fits_all(const net::HostName& host, const std::string& method, const Strings& paths) const {
    if (anywhere_.fits_all(host.str(), method, paths)) return true;
    const Strings at_forge = forge_paths(host, paths);
    return at_forge.size() == paths.size() && at_forges_.fits_all(host.str(), method, at_forge);
  }

 private:
  CallIndex anywhere_;
  CallIndex at_forges_;
};

// A name may have colons too. Only what follows the last can be a verb.
Strings with_one_colon(Strings paths) {
  for (std::string& path : paths) {
    const size_t last = path.rfind(':');
    if (last != std::string::npos)
      path = replace_all(path.substr(0, last), ":", "-") + path.substr(last);
  }
  return paths;
}

bool has_googles_reading_verb(const net::HostName& host, const std::string& method,
                              const Strings& readings) {
  static const Patterns google(kGoogle);
  static const CallIndex verbs(reading_google_verbs());
  static const CallIndex named(calls_ending_in_a_name());
  return google.match(host.str()) && verbs.fits_all(host.str(), method, with_one_colon(readings)) &&
         named.find(host.str(), method, loose_readings(readings)) == nullptr;
}

bool is_in_reading_table(const net::HostName& host, const std::string& method,
                         const Strings& readings) {
  static const Tables reading(reading_calls(), reading_forge_calls());
  return reading.fits_all(host, method, with_project_as_one_segment(readings)) ||
         has_googles_reading_verb(host, method, readings);
}

bool is_only_forge_graphql(const net::HostName& host, const Strings& readings) {
  return all_fit("/graphql /api/graphql", readings) && is_forge_graphql(host, readings);
}

bool may_mutate(const net::RequestFacts& facts) {
  return !facts.graphql.finding.empty() || facts.signs.has_mutation;
}

Effect effect_of_content(const HttpRequest& request, const Strings& readings) {
  const net::RequestFacts& facts = request.facts;
  if (may_mutate(facts)) {
    const bool is_harmless =
        is_only_forge_graphql(request.host, readings) && has_only_harmless_mutations(facts);
    return {is_harmless ? Effect::Kind::kUnvetted : Effect::Kind::kOperation,
            facts.graphql.finding.empty() ? "a GraphQL mutation" : facts.graphql.finding};
  }
  if (facts.signs.publishes_package) return {Effect::Kind::kKnownCall, "publishing a package"};
  if (facts.signs.is_unreadable) return {Effect::Kind::kKnownCall, "a body that cannot be checked"};
  return {};
}

// A server of your own may have GitLab or an npm registry under a prefix. But where that prefix
// leads into a known API, the rest is only a name which the sandbox chose.
bool is_harmless_under_prefix(const CallIndex& apis, const net::HostName& host,
                              const std::string& method, const Strings& paths) {
  static const CallIndex harmless(harmless_prefixed_calls());
  Strings beneath_prefix;
  Strings rests;
  for (const std::string& path : paths) {
    const size_t at = std::min(path.find("/api/v4/"), path.find("/-/npm/"));
    if (at == std::string::npos) return false;
    beneath_prefix.push_back(path.substr(0, at) + "/name");
    rests.push_back(path.substr(at));
  }
  return harmless.fits_all(host.str(), method, rests) &&
         apis.find(host.str(), method, beneath_prefix) == nullptr;
}

std::string secret_in_graphql(const HttpRequest& request, const Strings& readings) {
  if (!may_be_gitlabs_graphql(readings)) return {};
  const net::GraphQlFacts& body = request.facts.graphql;
  if (body.names_secret || names_gitlab_secret(net::decode_escapes(request.target.str())))
    return "a pipeline's secrets or a token";
  return body.is_unchecked && request.host.str().starts_with("gitlab.")
             ? "whatever an unchecked GraphQL request gives"
             : "";
}

Effect effect_of_path(const HttpRequest& request, const std::string& method,
                      const Strings& readings) {
  static const Tables harmless(harmless_calls(), harmless_forge_calls());
  static const Tables irreversible(irreversible_calls(), irreversible_forge_calls());
  static const CallIndex apis(known_apis());
  const Strings paths = loose_readings(with_project_as_one_segment(readings));
  if (harmless.fits_all(request.host, method, paths) && settings_of_upload(request).empty())
    return {};
  const KnownCall* call = irreversible.find(request.host, method, paths);
  if (call != nullptr && (call->effect != Effect::Kind::kDelete || !request.facts.ends_mcp_session))
    return {call->effect, std::string(call->what)};
  if (request.facts.is_websocket && is_graphql(request, readings))
    return {Effect::Kind::kUnvetted, "GraphQL over a WebSocket"};
  call = apis.find(request.host.str(), method, paths);
  // GraphQL is judged by its body, and an MCP session is no part of the API beside it.
  if (call == nullptr || request.facts.ends_mcp_session ||
      is_harmless_under_prefix(apis, request.host, method, paths) ||
      (method == "POST" && is_only_forge_graphql(request.host, readings)))
    return {};
  return {Effect::Kind::kUnvetted, concat("this call to ", call->what)};
}

// An effect that an exact path allows must not hide one that it does not.
Effect graver(Effect first, Effect second) {
  const bool is_mild = !first || first.kind == Effect::Kind::kUnvetted;
  return is_mild && second && (!first || second.kind != Effect::Kind::kUnvetted) ? std::move(second)
                                                                                 : std::move(first);
}

}  // namespace

bool loosely_matches(std::string_view pattern, std::string_view path) {
  return glob_matches(pattern, path) || glob_matches(loosened(pattern), loosened(path));
}

Effect irreversible_effect(const HttpRequest& request, const std::string& method,
                           const Strings& readings) {
  Effect effect = effect_of_content(request, readings);
  const std::optional<AwsCall> aws = AwsCall::of(request, method);
  const bool is_listed_read = is_in_reading_table(request.host, method, readings);
  if (aws && (!is_listed_read || !aws->actions().empty()))
    effect = graver(std::move(effect), aws->effect());
  if (is_listed_read) return effect;
  return graver(std::move(effect), effect_of_path(request, method, readings));
}

std::optional<Strings> named_operations(const HttpRequest& request, const std::string& method) {
  const std::optional<AwsCall> aws = AwsCall::of(request, method);
  const Strings& mutations = request.facts.graphql.mutations;
  const bool names_actions = aws && (aws->lacks_action() || !aws->actions().empty());
  if (may_mutate(request.facts))
    return names_actions || mutations.empty() ? std::nullopt : std::optional(mutations);
  if (!names_actions) return Strings();
  return aws->lacks_action() ? std::nullopt : std::optional(aws->actions());
}

bool has_only_harmless_mutations(const net::RequestFacts& facts) {
  const auto is_harmless = [](const std::string& name) {
    return matches_any(harmless_github_mutations(), name);
  };
  return !facts.graphql.mutations.empty() &&
         std::ranges::all_of(facts.graphql.mutations, is_harmless);
}

bool is_read(const HttpRequest& request, const std::string& method, const Strings& readings) {
  if (is_plain_read(method) || is_in_reading_table(request.host, method, readings)) return true;
  const net::RequestFacts& facts = request.facts;
  if (const auto aws = AwsCall::of(request, method); aws && facts.aws_key_is_brokered)
    return aws->is_read();
  if (method != "POST") return false;
  if (is_only_forge_graphql(request.host, readings)) return !may_mutate(facts);
  return facts.finding.empty() && is_git_fetch(method, readings);
}

std::string issued_credential(const HttpRequest& request, const std::string& method,
                              const Strings& readings) {
  if (const auto aws = AwsCall::of(request, method)) {
    if (std::string issued = aws->issued_credential(); !issued.empty()) return issued;
  }
  static const Tables issuing(issuing_calls(), issuing_forge_calls());
  const KnownCall* call =
      issuing.find(request.host, method, loose_readings(with_project_as_one_segment(readings)));
  return call == nullptr ? secret_in_graphql(request, readings) : std::string(call->what);
}

bool is_model_host(const net::HostName& host) {
  static const Patterns model_hosts(kModelHosts);
  return model_hosts.match(host.str());
}

bool is_model_upload(const Strings& readings) {
  return all_fit(kModelUploads, readings);
}

bool is_forge_graphql(const net::HostName& host, const Strings& readings) {
  static const Patterns forge_hosts(kForgeHosts);
  if (is_github(host)) return any_fits("/graphql /api/graphql", loose_readings(readings));
  return forge_hosts.match(host.str()) && any_fits("/api/graphql", loose_readings(readings));
}

bool may_be_gitlabs_graphql(const Strings& readings) {
  static const Patterns paths("/**/api/graphql /**/api/graphql.*");
  return std::ranges::any_of(readings,
                             [](const std::string& path) { return paths.match(loosened(path)); });
}

bool is_graphql(const HttpRequest& request, const Strings& readings) {
  static const Patterns usual_paths("/**/graphql /**/graphql/v* /**/gql");
  const auto is_usual = [](const std::string& path) { return usual_paths.match(path); };
  return request.facts.signs.has_mutation ||
         std::ranges::any_of(loose_readings(readings), is_usual);
}

bool is_git_fetch(const std::string& method, const Strings& readings) {
  return method == "POST" && all_fit("/**/git-upload-pack", readings);
}

bool is_only_git_push(const std::string& method, const Strings& readings) {
  return method == "POST" && all_fit("/**/git-receive-pack", readings);
}

bool is_git_push(const std::string& method, const Strings& readings) {
  return method == "POST" && any_fits("/**/git-receive-pack", loose_readings(readings));
}

}  // namespace redoubt::policy
