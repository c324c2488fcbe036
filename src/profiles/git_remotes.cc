#include "profiles/git_remotes.h"

#include "base/directory.h"
#include "base/encoding.h"
#include "base/unicode.h"
#include "policy/values.h"
#include "workspace/host_git.h"

namespace redoubt::profiles {
namespace {

// Without any login that the URL has.
std::optional<GitRemote> parse_remote(std::string_view url) {
  const size_t scheme = url.find("://");
  if (scheme != std::string_view::npos) url.remove_prefix(scheme + 3);
  const Halves halves = cut(url, scheme == std::string_view::npos ? ':' : '/');
  const auto host =
      net::HostName::parse(cut(halves.before.substr(halves.before.rfind('@') + 1), ':').before);
  const std::string path = "/" + join(split(halves.after, '/'), "/");
  if (!host || path == "/" || has_text(path, "*") || policy::parse_path_pattern(path) != path)
    return std::nullopt;
  return GitRemote{host->str(), path};
}

}  // namespace

std::map<std::string, GitRemote> read_git_remotes(const std::string& project) {
  const auto git = Directory::open(workspace::find_git_directories(project).common);
  const std::string config = git ? git->read("config").value_or("") : "";
  std::map<std::string, GitRemote> remotes;
  std::string name;
  for (const std::string& line :
       split(decode_text(config, "", InvalidUtf8::kKeep).value_or(""), '\n')) {
    const Halves setting = cut(trim(line), '=');
    if (setting.before.starts_with('[')) {
      const bool is_remote = setting.before.starts_with("[remote \"");
      name = is_remote ? cut(cut(setting.before, '"').after, '"').before : "";
    }
    if (name.empty() || trim(setting.before) != "url") continue;
    if (const auto remote = parse_remote(trim(setting.after))) remotes.emplace(name, *remote);
  }
  return remotes;
}

}  // namespace redoubt::profiles
