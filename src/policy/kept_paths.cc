#include "policy/kept_paths.h"

#include <algorithm>

#include "base/glob.h"
#include "base/path.h"
#include "policy/never_kept.h"
#include "policy/toml_values.h"

namespace redoubt::policy {
namespace {

using KeptKind = KeptPath::Kind;

// Compares as many segments as the shorter of the two has. Returns what is left of each.
std::optional<std::pair<std::string_view, std::string_view>> match_start(std::string_view path,
                                                                         std::string_view pattern) {
  while (!path.empty() && !pattern.empty()) {
    const Halves name = cut(path, '/');
    const Halves wanted = cut(pattern, '/');
    if (!glob_matches(wanted.before, name.before)) return std::nullopt;
    path = name.after;
    pattern = wanted.after;
  }
  return std::pair{path, pattern};
}

Result<KeptPath> parse_kept_path(std::string_view text, std::optional<KeptKind> kind) {
  const std::string absolute = expand_path("/", "/~", text);
  if (!text.starts_with("~/") || !absolute.starts_with("/~/")) {
    return fail(concat("'", text, "' is not a path within the home directory"),
                "begin it with ~/, and name what is to be kept");
  }
  KeptPath path{.pattern = absolute.substr(3)};
  path.kind =
      kind.value_or(is_within(path.pattern, ".cache") ? KeptKind::kCache : KeptKind::kMemory);
  if (has_text(path.pattern, "**") || has_text(cut(path.pattern, '/').before, "*") ||
      (path.kind == KeptKind::kCache && has_text(path.pattern, "*"))) {
    return fail(concat("'", text, "' has a * where none is allowed"),
                "a * stands for part of one name, neither in the first name nor in a cache's path");
  }
  if (const std::string reason = why_never_named(path.pattern); !reason.empty()) {
    return fail(concat("~/", path.pattern, " cannot be kept: ", reason,
                       ", by which one run could leave a hook for the next"),
                "name only data; your own settings come in with filesystem.copy");
  }
  return path;
}

Result<> read_kept_list(const TomlView& list, std::optional<KeptKind> kind,
                        std::vector<KeptPath>& paths) {
  for (const TomlView& element : list.elements())
    paths.push_back(TRY(located(parse_kept_path(TRY(element.text()), kind), element.place())));
  return {};
}

}  // namespace

Result<std::vector<KeptPath>> read_kept_paths(const TomlView& value) {
  std::vector<KeptPath> paths;
  if (!value.value().is_object()) {
    TRY(read_kept_list(value, std::nullopt, paths));
    return paths;
  }
  TRY(value.expect_table({"conversations", "memory", "caches"}));
  for (const auto& [key, kind] : kKeptKinds) {
    if (const auto list = value.find(key)) TRY(read_kept_list(*list, kind, paths));
  }
  return paths;
}

Strings kept_patterns(const std::vector<KeptPath>& paths, KeptPath::Kind kind) {
  Strings patterns;
  for (const KeptPath& path : paths) {
    if (path.kind == kind) patterns.push_back(path.pattern);
  }
  return patterns;
}

bool is_within_pattern(std::string_view path, std::string_view pattern) {
  const auto rest = match_start(path, pattern);
  return rest && rest->second.empty();
}

bool leads_to_pattern(std::string_view path, std::string_view pattern) {
  const auto rest = match_start(path, pattern);
  return rest && rest->first.empty();
}

const KeptPath* find_kept_path(const std::vector<KeptPath>& paths, std::string_view path) {
  const KeptPath* found = nullptr;
  for (const KeptPath& kept : paths) {
    if (!is_within_pattern(path, kept.pattern)) continue;
    if (kept.kind == KeptKind::kMemory) return &kept;
    if (found == nullptr) found = &kept;
  }
  return found;
}

Result<> check_kept_paths(const std::vector<KeptPath>& paths) {
  for (const std::string& cache : kept_patterns(paths, KeptKind::kCache)) {
    for (const KeptPath& other : paths) {
      if (other.kind == KeptKind::kCache || !match_start(cache, other.pattern)) continue;
      return fail(concat("filesystem.keep: the cache ~/", cache, " overlaps ~/", other.pattern,
                         ", which is of another kind"),
                  "list both under caches, or name paths that do not overlap");
    }
  }
  return {};
}

bool ceiling_allows(const Policy& ceiling, const KeptPath& path) {
  const KeptPath* allowed = find_kept_path(ceiling.keep, path.pattern);
  return allowed != nullptr &&
         (path.kind != KeptKind::kConversation || allowed->kind == KeptKind::kConversation);
}

}  // namespace redoubt::policy
