#include "policy/catalogue/catalogue.h"

#include <algorithm>

#include "base/glob.h"
#include "base/path.h"
#include "policy/catalogue/call_index.h"
#include "policy/catalogue/tables.h"

namespace redoubt::policy {
namespace {

using namespace catalogue;

constexpr std::string_view kModelUploads = "/v1/files /v1/uploads/** /v1/audio/** /upload/*/files";
constexpr std::string_view kForgeHosts = "gitlab.* github.* *.ghe.com";

template <typename Predicate>
bool any_word(std::string_view words, Predicate fits) {
  for (Halves rest{.after = words}; !rest.after.empty();) {
    rest = cut(rest.after, ' ');
    if (fits(rest.before)) return true;
  }
  return false;
}

bool matches_any(std::string_view patterns, std::string_view text) {
  return any_word(patterns, [&](std::string_view pattern) { return glob_matches(pattern, text); });
}

std::string loosened(std::string_view path) {
  return lower_case(path.size() > 1 && path.ends_with('/') ? path.substr(0, path.size() - 1)
                                                           : path);
}

// Rails, and so GitHub and GitLab, take "/keys.json" for "/keys".
Strings loose_readings(const Strings& readings) {
  Strings loose;
  for (const std::string& reading : readings) {
    loose.push_back(loosened(reading));
    if (loose.back().ends_with(".json")) loose.back().resize(loose.back().size() - 5);
  }
  return loose;
}

bool any_fits(std::string_view patterns, const Strings& paths) {
  return std::ranges::any_of(paths, [&](const auto& path) { return matches_any(patterns, path); });
}

bool all_fit(std::string_view patterns, const Strings& paths) {
  return std::ranges::all_of(paths, [&](const auto& path) { return matches_any(patterns, path); });
}

bool is_github(const net::HostName& host) {
  static const Patterns github(kGitHub);
  return github.match(host.str());
}

// As api.github.com would have them: without the prefix of GitHub Enterprise or Gitea, and with a
// repository named by two segments and not by its number.
Strings forge_paths(const net::HostName& host, const Strings& paths) {
  constexpr std::string_view kByNumber = "/repositories/";
  constexpr size_t kPrefixSize = std::string_view("/api/v3").size();
  Strings found;
  for (std::string_view path : paths) {
    if (matches_any("/api/v3/** /api/v1/repos/**", path)) {
      path.remove_prefix(kPrefixSize);
    } else if (!is_github(host)) {
      continue;
    }
    found.push_back(path.starts_with(kByNumber) ? concat("/repos/-/", path.substr(kByNumber.size()))
                                                : std::string(path));
  }
  return found;
}

bool is_listed(std::span<const AwsActions> table, const std::string& service,
               const std::string& action) {
  return std::ranges::any_of(table, [&](const AwsActions& row) {
    return glob_matches(row.service, service) && matches_any(row.actions, lower_case(action));
  });
}

// AWS reads an action's name only at the path "/". Elsewhere the path may name the operation, and a
// name in the query is ignored.
bool is_aws_call(const HttpRequest& request) {
  return !request.facts.aws_service.empty() && request.facts.aws_service != "s3" &&
         request.target.path() == "/";
}

bool is_plain_read(const std::string& method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS";
}

std::string irreversible_at_aws(const HttpRequest& request, const std::string& method) {
  const net::RequestFacts& facts = request.facts;
  if (facts.aws_service.empty() && facts.aws_actions.empty()) return {};
  Strings actions = facts.aws_actions;
  if (facts.aws_service == "s3") {
    if (is_plain_read(method)) return {};
    // S3 names the operation by a query parameter without a value, as in "?delete".
    const std::string target = request.target.str();
    for (const net::Parameter& parameter : net::parse_query(cut(target, '?').after))
      actions.push_back(parameter.name);
  } else if (is_aws_call(request) && actions.empty() && !is_plain_read(method)) {
    return "an AWS call that names no action";
  } else if (!facts.aws_service.empty() && !is_aws_call(request) && !is_plain_read(method)) {
    // As in POST /v1/terminatejob.
    actions.push_back(base_name(loosened(net::decode_escapes(request.target.path()))));
  }
  std::erase_if(actions, [&](const std::string& action) {
    return is_listed(reading_aws_actions(), facts.aws_service, action) ||
           !is_listed(irreversible_aws_actions(), facts.aws_service, action);
  });
  return actions.empty() ? ""
                         : concat("the AWS action ", facts.aws_service, ":", join(actions, ","));
}

std::string issued_by_aws(const net::RequestFacts& facts) {
  const std::string& service = facts.aws_service;
  if (facts.aws_actions.empty() && (service == "sts" || service == "iam"))
    return "whatever an unnamed AWS action gives";
  for (const std::string& action : facts.aws_actions) {
    if (is_listed(issuing_aws_actions(), service, action))
      return concat("AWS credentials (", action, ")");
  }
  return {};
}

bool is_in_reading_table(const net::HostName& host, const std::string& method,
                         const Strings& readings) {
  static const CallIndex reading(reading_calls());
  return reading.fits_all(host.str(), method, readings);
}

}  // namespace

bool loosely_matches(std::string_view pattern, std::string_view path) {
  return glob_matches(pattern, path) || glob_matches(loosened(pattern), loosened(path));
}

Effect irreversible_effect(const HttpRequest& request, const std::string& method,
                           const Strings& readings) {
  if (is_known_graphql(request.host, readings) && !request.facts.finding.empty())
    return {Effect::Kind::kOperation, request.facts.finding};
  if (std::string action = irreversible_at_aws(request, method); !action.empty())
    return {Effect::Kind::kOperation, std::move(action)};
  if (is_in_reading_table(request.host, method, readings)) return {};
  const Strings paths = loose_readings(readings);
  static const CallIndex at_forges(irreversible_forge_calls());
  static const CallIndex anywhere(irreversible_calls());
  const std::string& host = request.host.str();
  const KnownCall* call = at_forges.find(host, method, forge_paths(request.host, paths));
  if (call == nullptr) call = anywhere.find(host, method, paths);
  return call == nullptr ? Effect() : Effect{call->effect, std::string(call->what)};
}

bool is_read(const HttpRequest& request, const std::string& method, const Strings& readings) {
  if (is_plain_read(method) || is_in_reading_table(request.host, method, readings)) return true;
  const net::RequestFacts& facts = request.facts;
  if (method != "POST") return false;
  if (is_aws_call(request) && facts.aws_key_is_brokered) {
    return !facts.aws_actions.empty() &&
           std::ranges::all_of(facts.aws_actions, [&](const std::string& action) {
             return is_listed(reading_aws_actions(), facts.aws_service, action);
           });
  }
  const bool is_graphql =
      is_known_graphql(request.host, readings) && all_fit("/graphql /api/graphql", readings);
  return facts.finding.empty() && (is_graphql || is_git_fetch(method, readings));
}

std::string issued_credential(const HttpRequest& request, const std::string& method,
                              const Strings& readings) {
  if (std::string issued = issued_by_aws(request.facts); !issued.empty()) return issued;
  static const CallIndex issuing(issuing_calls());
  const KnownCall* call = issuing.find(request.host.str(), method, loose_readings(readings));
  return call == nullptr ? "" : std::string(call->what);
}

bool is_model_host(const net::HostName& host) {
  static const Patterns model_hosts(kModelHosts);
  return model_hosts.match(host.str());
}

bool is_model_upload(const Strings& readings) {
  return all_fit(kModelUploads, readings);
}

bool is_known_graphql(const net::HostName& host, const Strings& readings) {
  static const Patterns forge_hosts(kForgeHosts);
  if (is_github(host)) return any_fits("/graphql /api/graphql", loose_readings(readings));
  return forge_hosts.match(host.str()) && any_fits("/api/graphql", loose_readings(readings));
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
