#include "workspace/host_services.h"

#include <pwd.h>

#include <array>

#include "base/path.h"
#include "workspace/host_git.h"
#include "workspace/open_files.h"

namespace redoubt::workspace {
namespace {

constexpr size_t kMaxAlternates = 32;

std::string home_of(const std::string& user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16 * kKiB> buffer{};
  getpwnam_r(user.c_str(), &entry, buffer.data(), buffer.size(), &found);
  return found == nullptr ? "" : found->pw_dir;
}

}  // namespace

Strings look_up_on_host(HostServices::Fact fact, const std::string& subject) {
  using Fact = HostServices::Fact;
  if (fact == Fact::kGitDirectories) {
    const GitDirectories found = find_git_directories(subject);
    return {found.own, found.common};
  }
  if (fact == Fact::kHomeOfUser) return {home_of(subject)};
  if (fact == Fact::kUserOfFile) return {describe_user_of(subject)};
  const bool is_script = fact == Fact::kScript && is_regular_file(subject);
  return {is_script ? read_file(subject, kLargestReferrer).value_or("") : ""};
}

bool is_object_store(const std::string& path) {
  return is_directory(path + "/pack") || is_directory(path + "/info");
}

Strings object_directories(const std::string& objects) {
  Strings found = {objects};
  for (size_t i = 0; i < found.size() && found.size() < kMaxAlternates; ++i) {
    for (const std::string& line :
         split(read_file(found[i] + "/info/alternates").value_or(""), '\n')) {
      found.push_back(absolute_path(found[i], line));
    }
  }
  return found;
}

}  // namespace redoubt::workspace
