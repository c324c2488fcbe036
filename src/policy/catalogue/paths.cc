#include "policy/catalogue/paths.h"

#include <algorithm>

#include "base/glob.h"
#include "net/request_target.h"
#include "policy/catalogue/call_index.h"

namespace redoubt::policy::catalogue {
namespace {

// Behind a proxy that decodes the slashes, such a name leads to no project. A number, or a dot
// segment, could.
bool is_project_name(std::string_view segment) {
  const Strings names = split(replace_all(std::string(segment), "%2F", "/"), '/');
  const auto is_plain = [](const std::string& name) {
    return name != "." && name != ".." && name.find_first_of("%;\\") == std::string::npos;
  };
  return names.size() > 1 && std::ranges::all_of(names, is_plain) &&
         names[0].find_first_not_of("0123456789") != std::string::npos;
}

}  // namespace

bool is_plain_read(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS";
}

bool matches_any(std::string_view patterns, std::string_view text) {
  for (Halves rest{.after = patterns}; !rest.after.empty();) {
    rest = cut(rest.after, ' ');
    if (glob_matches(rest.before, text)) return true;
  }
  return false;
}

bool any_fits(std::string_view patterns, const Strings& paths) {
  return std::ranges::any_of(paths, [&](const auto& path) { return matches_any(patterns, path); });
}

bool all_fit(std::string_view patterns, const Strings& paths) {
  return std::ranges::all_of(paths, [&](const auto& path) { return matches_any(patterns, path); });
}

std::string loosened(std::string_view path) {
  return lower_case(path.size() > 1 && path.ends_with('/') ? path.substr(0, path.size() - 1)
                                                           : path);
}

Strings loose_readings(const Strings& readings) {
  Strings loose;
  for (const std::string& reading : readings) {
    loose.push_back(loosened(reading));
    if (loose.back().ends_with(".json")) loose.back().resize(loose.back().size() - 5);
  }
  return loose;
}

Strings with_project_as_one_segment(const Strings& readings) {
  constexpr std::string_view kProjects = "/api/v4/projects/";
  const std::string& path = readings.at(0);
  const size_t at = readings.size() > 1 ? path.find(kProjects) : std::string::npos;
  if (at == std::string::npos) return readings;
  const size_t begin = at + kProjects.size();
  const size_t size = std::min(path.find('/', begin), path.size()) - begin;
  if (!is_project_name(std::string_view(path).substr(begin, size))) return readings;
  const auto plain = net::RequestTarget::parse(std::string(path).replace(begin, size, "-"));
  return plain ? plain->readings() : readings;
}

bool is_github(const net::HostName& host) {
  static const Patterns github(kGitHub);
  return github.match(host.str());
}

Strings forge_paths(const net::HostName& host, const Strings& paths) {
  constexpr std::string_view kByNumber = "/repositories/";
  constexpr size_t kPrefixSize = std::string_view("/api/v3").size();
  static const Patterns gitea("codeberg.org gitea.* forgejo.*");
  Strings found;
  for (std::string_view path : paths) {
    if (path.starts_with("/api/v3/") || path.starts_with("/api/v1/repos/") ||
        (path.starts_with("/api/v1/") && gitea.match(host.str()))) {
      path.remove_prefix(kPrefixSize);
    } else if (!is_github(host)) {
      continue;
    }
    found.push_back(path.starts_with(kByNumber) ? concat("/repos/-/", path.substr(kByNumber.size()))
                                                : std::string(path));
  }
  return found;
}

}  // namespace redoubt::policy::catalogue
