#include "workspace/git_settings.h"

#include <algorithm>

#include "base/path.h"

namespace redoubt::workspace {

std::string host_run_settings_pattern() {
  return R"(^(core\.(hookspath|fsmonitor|attributesfile)|include(if\..*)?\.path|)"
         R"(core\.(editor|pager|sshcommand)|diff\.external|)"
         R"((filter|diff|merge|hook|credential)\.(.*\.)?)"
         R"((clean|smudge|process|textconv|command|driver|helper))$)";
}

std::string locate_setting(std::string_view path, const std::string& directory,
                           const HostGit& git) {
  constexpr std::string_view kOptional = ":(optional)";
  if (path.starts_with(kOptional)) path.remove_prefix(kOptional.size());
  const auto [first, rest, has_rest] = cut(path, '/');
  if (first == "~" || first == "$HOME" || first == "${HOME}") return concat(git.home(), "/", rest);
  if (first.starts_with('~')) {
    const Strings other =
        git.look_up(HostServices::Fact::kHomeOfUser, std::string(first.substr(1)));
    if (!other.at(0).empty()) return concat(other[0], "/", rest);
  }
  return path.starts_with('/') ? std::string(path) : join_path(directory, path);
}

Strings files_named_in(std::string command, const std::string& directory, const HostGit& git) {
  std::ranges::replace_if(
      command, [](char byte) { return contains(std::string_view("\t\"'!;"), byte); }, ' ');
  Strings files;
  for (const std::string& word : split(command, ' ')) {
    if (std::string path = locate_setting(word, directory, git); is_regular_file(path))
      files.push_back(std::move(path));
  }
  return files;
}

}  // namespace redoubt::workspace
