#include "policy/push.h"

#include <algorithm>

#include "base/glob.h"
#include "policy/rule_text.h"

namespace redoubt::policy {
namespace {

constexpr size_t kShortId = 6;
constexpr size_t kMostInSummary = 6;

// An option can do more than its refs say: GitLab has one that merges the branch.
constexpr std::string_view kHarmlessOptions[] = {"ci.skip", "merge_request.create",
                                                 "merge_request.target", "merge_request.title",
                                                 "merge_request.draft"};

std::string short_name(const std::string& ref) {
  for (const auto& [prefix, word] :
       {std::pair<std::string_view, const char*>{"refs/heads/", ""}, {"refs/tags/", "tag "}}) {
    if (ref.starts_with(prefix)) return concat(word, ref.substr(prefix.size()));
  }
  return ref;
}

std::string describe(const net::PushedRef& update) {
  const std::string name = short_name(update.name);
  const std::string to = update.to.substr(0, kShortId);
  if (update.to.empty()) return "delete " + name;
  if (update.from.empty()) return concat("create ", name, " at ", to);
  return concat("update ", name, " ", update.from.substr(0, kShortId), "..", to);
}

}  // namespace

bool name_matches(std::string_view pattern, std::string_view name) {
  const auto flattened = [](std::string_view text) {
    return replace_all(std::string(text), "/", "\n");
  };
  return glob_matches(flattened(pattern), flattened(name));
}

bool stays_within(const net::PushFacts& push, const Strings& patterns) {
  const auto is_named = [&](const net::PushedRef& update) {
    return std::ranges::any_of(
        patterns, [&](const std::string& pattern) { return name_matches(pattern, update.name); });
  };
  const auto is_harmless = [](const std::string& option) {
    return contains(kHarmlessOptions, cut(option, '=').before);
  };
  return push.is_understood && std::ranges::all_of(push.updates, is_named) &&
         std::ranges::all_of(push.options, is_harmless);
}

bool may_touch(const net::PushFacts& push, const Strings& patterns) {
  return !push.is_understood ||
         std::ranges::any_of(push.updates, [&](const net::PushedRef& update) {
           return std::ranges::any_of(patterns, [&](const std::string& pattern) {
             return name_matches(lower_case(pattern), lower_case(update.name));
           });
         });
}

bool is_probe(const net::PushFacts& push) {
  return push.is_understood && push.updates.empty();
}

Strings ref_names(const net::PushFacts& push) {
  Strings names;
  for (const net::PushedRef& update : push.updates) names.push_back(update.name);
  return names;
}

std::string repository_path(const HttpRequest& request) {
  constexpr std::string_view kService = "/git-receive-pack";
  std::string_view path = request.target.path();
  if (path.ends_with(kService)) path.remove_suffix(kService.size());
  return std::string(path);
}

std::string pushed_repository(const HttpRequest& request) {
  return host_and_port(server_of(request)) + repository_path(request);
}

Strings describe_updates(const net::PushFacts& push) {
  std::vector<net::PushedRef> updates = push.updates;
  // New refs come last, so that many of them cannot push an update or a deletion out of sight.
  std::ranges::stable_sort(updates, {}, [](const net::PushedRef& update) {
    return update.from.empty() && !update.to.empty() ? 2 : int{update.to.empty()};
  });
  Strings lines;
  for (const net::PushedRef& update : updates) lines.push_back(describe(update));
  for (const std::string& option : push.options) lines.push_back("with the option " + option);
  return lines;
}

std::string describe_push(const HttpRequest& request) {
  const net::PushFacts& push = request.facts.push;
  std::string repository = pushed_repository(request);
  if (repository.ends_with(".git")) repository.resize(repository.size() - 4);
  const std::string start = concat("git push to ", repository, ": ");
  if (!push.is_understood) return start + "its commands cannot be read, so it may change any ref";
  if (push.updates.empty()) return start + "nothing yet";
  Strings lines = describe_updates(push);
  if (lines.size() <= kMostInSummary) return start + join(lines, ", ");
  const auto deleted = std::ranges::count(push.updates, "", &net::PushedRef::to);
  const size_t more = lines.size() - kMostInSummary;
  lines.resize(kMostInSummary);
  return concat(start, join(lines, ", "), " and ", more, " more (", counted(deleted, "deletion"),
                " in all)");
}

}  // namespace redoubt::policy
