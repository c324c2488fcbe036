#include "store/kept_home/home_terms.h"

#include <algorithm>

#include "base/json.h"
#include "base/path.h"
#include "policy/kept_paths.h"

namespace redoubt::store {
namespace {

constexpr const char* kTermsName = "terms.json";

// The policy's go first, so that they decide the kind.
std::vector<policy::KeptPath> with_earlier(std::vector<policy::KeptPath> paths,
                                           const std::vector<policy::KeptPath>& earlier) {
  for (const policy::KeptPath& path : earlier) {
    if (contains(paths, path)) continue;
    paths.push_back(path);
    if (!policy::check_kept_paths(paths)) paths.pop_back();
  }
  return paths;
}

void keep_within_ceiling(std::vector<policy::KeptPath>& paths, const policy::Policy& ceiling,
                         Strings& notices) {
  Strings names;
  std::erase_if(paths, [&](const policy::KeptPath& path) {
    if (policy::ceiling_allows(ceiling, path)) return false;
    names.push_back("~/" + path.pattern);
    return true;
  });
  if (names.empty()) return;
  notices.push_back(concat("the administrator's ", ceiling.ceiling_file, " does not allow keeping ",
                           join(names, ", "), "; --fresh runs without this notice"));
}

// A cache is a whole layer, so it cannot be kept in part.
void leave_out(KeptSelection& selection, const std::string& place, std::string_view reason,
               Strings& notices) {
  if (policy::find_kept_path(selection.paths, place) != nullptr) {
    selection.excluded.push_back(place);
    notices.push_back(concat("~/", place, " is not kept: it ", reason));
  }
  std::erase_if(selection.paths, [&](const policy::KeptPath& path) {
    if (path.kind != policy::KeptPath::Kind::kCache || !is_within(place, path.pattern))
      return false;
    if (place != path.pattern) notices.back() += concat("; nor is the cache ~/", path.pattern);
    return true;
  });
}

}  // namespace

Result<HomeTerms> HomeTerms::load(const Directory& directory) {
  const JsonValue json = JsonValue::parse(TRY(directory.read(kTermsName))).value_or(JsonValue());
  HomeTerms terms{.key = json["key"].text(),
                  .project = json["project"].text(),
                  .selection = {.excluded = json["excluded"].texts()},
                  .shown_caches = json["shown_caches"].texts()};
  if (terms.key.empty()) {
    return fail(directory.path_of(kTermsName) + " is damaged",
                "start the sandbox again with --name, which writes it anew");
  }
  for (const auto& [name, kind] : policy::kKeptKinds) {
    for (std::string& pattern : json[name].texts())
      terms.selection.paths.push_back({std::move(pattern), kind});
  }
  return terms;
}

Result<> HomeTerms::save(const Directory& directory) const {
  JsonObject json;
  json.text("key", key).text("project", project);
  for (const auto& [name, kind] : policy::kKeptKinds)
    json.texts(name, policy::kept_patterns(selection.paths, kind));
  json.texts("excluded", selection.excluded).texts("shown_caches", shown_caches);
  return directory.replace(kTermsName, json.str() + "\n");
}

KeptSelection select_kept_paths(const policy::Policy& policy,
                                const std::vector<policy::KeptPath>& earlier,
                                const Strings& program_directories, Strings& notices) {
  KeptSelection selection{.paths = with_earlier(policy.keep, earlier)};
  if (policy.ceiling) keep_within_ceiling(selection.paths, *policy.ceiling, notices);
  for (const std::string& place : program_directories)
    leave_out(selection, place, "is on PATH", notices);
  for (const std::string& place : policy.copy_to_home)
    leave_out(selection, place, "comes from your home, by filesystem.copy", notices);
  for (const auto& [place, text] : policy.home_files)
    leave_out(selection, place, "is written by filesystem.files", notices);
  const Strings caches = policy::kept_patterns(selection.paths, policy::KeptPath::Kind::kCache);
  std::erase_if(selection.paths, [&](const policy::KeptPath& path) {
    return std::ranges::any_of(caches, [&](const std::string& outer) {
      return outer != path.pattern && is_within(path.pattern, outer);
    });
  });
  return selection;
}

}  // namespace redoubt::store
