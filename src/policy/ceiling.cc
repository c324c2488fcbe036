#include "policy/ceiling.h"

#include <algorithm>

#include "base/file.h"
#include "base/path.h"
#include "policy/kept_paths.h"
#include "policy/public_hosts.h"
#include "policy/read_budget.h"

namespace redoubt::policy {
namespace {

Failure above(const Policy& ceiling, std::string_view grant, std::string_view key) {
  return fail(concat("the administrator's ", ceiling.ceiling_file, " does not allow ", grant),
              concat("leave that out, or ask the administrator to add it to ", key));
}

// Symbolic links are resolved first, so that one cannot lead outside the allowed paths.
Result<> check_reads(const Policy& policy, const Policy& ceiling) {
  for (const std::string& path : policy.read) {
    const std::string real = real_path(path).value_or(path);
    const auto contains_it = [&](const std::string& allowed) {
      return is_within(real, real_path(allowed).value_or(allowed));
    };
    if (std::ranges::none_of(ceiling.read, contains_it))
      return above(ceiling, "reading " + path, "filesystem.read");
  }
  for (const std::string& path : policy.copy_to_home) {
    const auto contains_it = [&](const std::string& allowed) { return is_within(path, allowed); };
    if (std::ranges::none_of(ceiling.copy_to_home, contains_it))
      return above(ceiling, "copying ~/" + path, "filesystem.copy or profiles");
  }
  for (const std::string& pattern : policy.show) {
    if (!contains(ceiling.show, pattern))
      return above(ceiling, "showing " + pattern, "workspace.show");
  }
  return {};
}

Result<> check_public_grants(const Policy& policy, const Policy& ceiling, Strings& notices) {
  const auto any = std::ranges::find_if(policy.rules, allows_every_host);
  if (any != policy.rules.end() && !ceiling.allows_any_host) {
    return above(ceiling, concat("a rule for any host (", any->origin, ")"),
                 "[network], as allow_any_host = true");
  }
  if (policy.proxy_resolves_unlisted == true && ceiling.proxy_resolves_unlisted != true)
    return above(ceiling, "proxy_resolves_unlisted", "[network]");
  if (!reads_unlisted(policy)) return {};
  if (!reads_unlisted(ceiling)) {
    return above(ceiling, concat("reading unlisted hosts (", policy.reading_origin, ")"),
                 "[network], as unlisted = \"read\"");
  }
  if (policy.read_budget.value_or(kDefaultReadBudget) >
      ceiling.read_budget.value_or(kDefaultReadBudget))
    notices.push_back(concat(ceiling.ceiling_file, " lowers the read budget"));
  return {};
}

void lower_limits(Policy& policy, const Policy& ceiling, Strings& notices) {
  const auto lower = [&](std::string_view name, auto& own, const auto& most) {
    if (!most || (own && *own <= *most)) return;
    if (own) notices.push_back(concat(ceiling.ceiling_file, " lowers ", name));
    own = most;
  };
  lower("the memory limit", policy.limits.memory_bytes, ceiling.limits.memory_bytes);
  lower("the limit on processes", policy.limits.pids, ceiling.limits.pids);
  lower("the limit on CPUs", policy.limits.millicpus, ceiling.limits.millicpus);
  lower("the disk limit", policy.limits.disk_bytes, ceiling.limits.disk_bytes);
  lower("the journal's limit", policy.limits.journal_bytes, ceiling.limits.journal_bytes);
  lower("the timeout", policy.limits.timeout_ms, ceiling.limits.timeout_ms);
  lower("the cap on tokens", policy.limits.tokens, ceiling.limits.tokens);
  lower("the approvals' timeout", policy.approval_timeout_ms, ceiling.approval_timeout_ms);
}

}  // namespace

Result<> put_under_ceiling(Policy& policy, Policy ceiling, Strings& notices) {
  TRY(check_reads(policy, ceiling));
  TRY(check_public_grants(policy, ceiling, notices));
  // A proxy that resolves names can lead anywhere, as a route can.
  if (policy.proxy_resolves == true && ceiling.proxy_resolves != true)
    return above(ceiling, "proxy_resolves", "[network]");
  if (policy.is_live == true && ceiling.is_live != true)
    return above(ceiling, "a live workspace", "[workspace], as allow_live = true");
  for (const auto& [key, setting] : kTerminalKeys) {
    if (policy.terminal.*setting == true && ceiling.terminal.*setting != true)
      return above(ceiling, concat("terminal.", key), "[terminal]");
  }
  lower_limits(policy, ceiling, notices);
  merge(policy, {.hide = ceiling.hide,
                 .upstream_proxy = ceiling.upstream_proxy,
                 .ca_files = ceiling.ca_files,
                 .approval_command = ceiling.approval_command,
                 .max_scope = ceiling.max_scope,
                 .max_scope_origin = ceiling.max_scope_origin});
  policy.ceiling = std::make_shared<const Policy>(std::move(ceiling));
  return {};
}

Result<> check_keeping_allowed(const Policy& policy, const Policy& ceiling) {
  for (const KeptPath& path : policy.keep) {
    if (ceiling_allows(ceiling, path)) continue;
    const bool is_conversation = path.kind == KeptPath::Kind::kConversation;
    return above(ceiling, "keeping ~/" + path.pattern,
                 is_conversation ? "filesystem.keep.conversations" : "filesystem.keep");
  }
  return {};
}

Result<> check_backend_allowed(const Policy& policy, std::string_view backend) {
  const Policy* ceiling = policy.ceiling.get();
  if (ceiling == nullptr || ceiling->backends.empty() || contains(ceiling->backends, backend))
    return {};
  return fail(concat("the administrator's ", ceiling->ceiling_file, " does not allow the ", backend,
                     " back end"),
              "use --backend " + ceiling->backends[0]);
}

Result<> check_root_allowed(const Policy& policy) {
  if (!policy.ceiling || policy.ceiling->allows_root) return {};
  return above(*policy.ceiling, "--root", "[isolation], as allow_root = true");
}

void cap(Decision& decision, Decision of_ceiling, const Policy& ceiling) {
  if (of_ceiling.action != Action::kAllow) {
    // Otherwise a default decided, or a rule of a profile that the ceiling names.
    const bool is_in_its_file = of_ceiling.origin.starts_with(ceiling.ceiling_file);
    if (!is_in_its_file || !of_ceiling.cites_origin)
      of_ceiling.reason += concat(" (under the administrator's ", ceiling.ceiling_file, ")");
    if (!is_in_its_file) {
      of_ceiling.origin = ceiling.ceiling_file;
      of_ceiling.cites_origin = true;
    }
    of_ceiling.drop_remedies();
    if (of_ceiling.action == decision.action) decision.action = Action::kAllow;
  }
  decision.tighten(std::move(of_ceiling));
}

Decision unless_unapprovable(const Policy& policy, Decision decision) {
  if (decision.action != Action::kAsk || policy.max_scope != Scope::kNone) return decision;
  decision.action = Action::kDeny;
  decision.reason += concat("; ", policy.max_scope_origin, " lets nothing be approved");
  decision.origin = policy.max_scope_origin;
  decision.cites_origin = true;
  return decision;
}

}  // namespace redoubt::policy
