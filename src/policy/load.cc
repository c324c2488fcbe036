#include "policy/load.h"

#include <fcntl.h>

#include <algorithm>

#include "base/file.h"
#include "base/path.h"
#include "policy/ceiling.h"
#include "policy/kept_paths.h"
#include "policy/narrowing.h"
#include "policy/policy_file.h"
#include "policy/profiles.h"
#include "policy/trust.h"

namespace redoubt::policy {
namespace {

Result<Policy> read_policy_file(const std::string& path, const std::string& name,
                                const PathContext& paths) {
  const Fd file = TRY(or_fix(open_file(path, O_RDONLY), "check the name of the policy file"));
  PathContext own = paths;
  own.directory = parent_path(path);
  return parse_policy(TRY(read_policy_text(file.get(), name)), name, own);
}

Result<Policy> read_fitted_profiles(const PolicySources& sources, const Policy* ceiling,
                                    LoadedPolicy& loaded) {
  Policy all;
  for (const std::string& name : loaded.policy.profiles) {
    Policy profile = TRY(read_profile(name, sources.paths));
    if (sources.fit_profile)
      TRY(sources.fit_profile(profile, {name, loaded.policy, ceiling, loaded.notices}));
    merge(all, profile);
  }
  return all;
}

// Inside, localhost is the sandbox's own, so only a route brings such a request to the gateway.
void note_unrouted_localhost(const Policy& policy, Strings& notices) {
  for (const NetworkRule& rule : policy.rules) {
    const auto is_routed = [&](uint16_t port) {
      return policy.routes.contains({"localhost", port});
    };
    if (rule.host.str() != "localhost" || rule.action == Action::kDeny ||
        std::ranges::any_of(rule.ports, is_routed))
      continue;
    constexpr uint16_t kOllamaPort = 11434;
    const uint16_t port = rule.ports.front();
    notices.push_back(concat(
        rule.origin, " has no effect, since the sandbox has a localhost of its own; to reach yours",
        port == kOllamaPort ? ": --profile ollama, or" : ",", " in a policy: network.routes = ",
        "{ \"localhost:", port, "\" = \"127.0.0.1:", port, "\" }"));
  }
}

void note_denied_reading(const Policy& policy, Strings& notices) {
  if (policy.reading_origin.empty() || policy.unlisted != Action::kDeny) return;
  notices.push_back(concat("unlisted hosts cannot be read as ", policy.reading_origin,
                           " asks, since ", policy.unlisted_origin, " denies them"));
}

// A file that came with a repository must not let the sandbox write to that repository.
Policy without_live_mode(Policy policy, std::string_view file, Strings& notices) {
  if (policy.is_live != true) return policy;
  policy.is_live.reset();
  notices.push_back(
      concat(file, " is the project's, so its mode = \"live\" is ignored; to ask for it: --live"));
  return policy;
}

Result<> add_project_policy(const PolicySources& sources, LoadedPolicy& loaded) {
  const auto project = TRY(read_project_policy(sources.project, sources.paths));
  if (!project) return {};
  if (TRY(is_trusted(sources.state_directory, *project))) {
    merge(loaded.policy, without_live_mode(project->policy, kProjectPolicyName, loaded.notices));
    return {};
  }
  merge(loaded.policy, denials_of(project->policy));
  loaded.notices.push_back(concat(kProjectPolicyName, " is not trusted, so only its deny rules ",
                                  "apply; to review and accept it: redoubt trust"));
  return {};
}

}  // namespace

// Only ENOENT means that there is no ceiling; any other error is fatal. The ceiling's profiles add
// their rules, routes and copies to it.
Result<std::optional<Policy>> read_ceiling(const std::string& path, const PathContext& paths) {
  if (FileStatus status{}; lstat(path.c_str(), &status) < 0 && errno == ENOENT) return std::nullopt;
  const Fd file =
      TRY(or_fix(open_file(path, O_RDONLY), "ask the administrator to make it readable"));
  Policy ceiling = TRY(parse_ceiling(TRY(read_policy_text(file.get(), path)), path,
                                     {parent_path(path), paths.home, paths.variables}));
  for (const std::string& name : Strings(ceiling.profiles)) {
    Policy profile = TRY(read_profile(name, paths));
    std::erase_if(profile.rules, is_profiles_push_rule);
    ceiling.routes.merge(profile.routes);
    merge(ceiling, {.copy_to_home = profile.copy_to_home, .rules = profile.rules});
    if (ceiling.reading_origin.empty()) ceiling.reading_origin = profile.reading_origin;
    if (!ceiling.lists_keep) merge(ceiling, {.keep = profile.keep});
  }
  TRY(check_consistency(ceiling));
  return ceiling;
}

Result<LoadedPolicy> load_policy(const PolicySources& sources) {
  const PathContext& paths = sources.paths;
  LoadedPolicy loaded{.files = {sources.user_file}, .saved_grants = {sources.user_file, paths}};
  if (file_status(sources.user_file) || errno != ENOENT) {
    merge(loaded.policy, TRY(read_policy_file(sources.user_file, sources.user_file, paths)));
  }

  Policy named;
  for (const std::string& name : sources.flags.files) {
    const std::string path = TRY(located(paths.resolve(name), "--policy"));
    const std::string real = real_path(path).value_or(path);
    const Policy policy = TRY(read_policy_file(path, name, paths));
    const bool is_projects = !sources.project.empty() &&
                             (is_within(path, sources.project) || is_within(real, sources.project));
    merge(named, is_projects ? without_live_mode(policy, name, loaded.notices) : policy);
    loaded.files.push_back(path);
    loaded.files.push_back(real);
  }
  // Passing the project's own file to --policy counts as trusting it.
  if (!sources.project.empty() &&
      !contains(loaded.files, join_path(sources.project, kProjectPolicyName))) {
    TRY(add_project_policy(sources, loaded));
  }
  merge(loaded.policy, named);
  merge(loaded.policy, TRY(parse_policy_flags(sources.flags, paths)));

  auto ceiling = TRY(read_ceiling(sources.ceiling_file, paths));
  Policy whole = TRY(read_fitted_profiles(sources, ceiling ? &*ceiling : nullptr, loaded));
  merge(whole, loaded.policy);
  TRY(check_consistency(whole));
  TRY(check_kept_paths(whole.keep));
  if (ceiling) TRY(check_keeping_allowed(loaded.policy, *ceiling));
  TRY(narrow(whole, sources.flags.narrowing, paths));
  note_unrouted_localhost(whole, loaded.notices);
  note_denied_reading(whole, loaded.notices);
  if (ceiling) TRY(put_under_ceiling(whole, std::move(*ceiling), loaded.notices));
  for (std::string& path : files_named_by(whole)) loaded.files.push_back(std::move(path));
  loaded.policy = std::move(whole);
  return loaded;
}

}  // namespace redoubt::policy
