#include "store/host.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/path.h"

namespace redoubt::store {
namespace {

void fill_in_from_account(Host& host) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr) return;
  if (host.user.empty()) host.user = entry.pw_name;
  if (!host.home.starts_with('/')) host.home = entry.pw_dir;
}

// Those of system accounts are left out, since a service's home is often a project.
Strings peoples_homes() {
  constexpr uint64_t kFirstPerson = 1000;
  Strings homes;
  for (const std::string& line : split(read_file("/etc/passwd").value_or(""), '\n')) {
    const Halves from_uid = cut(cut(cut(line, ':').after, ':').after, ':');
    const uint64_t uid = parse_unsigned(from_uid.before).value_or(1);
    const std::string_view home = cut(cut(cut(from_uid.after, ':').after, ':').after, ':').before;
    if ((uid == 0 || uid >= kFirstPerson) && home.starts_with('/')) {
      homes.push_back(absolute_path("/", home));
    }
  }
  return homes;
}

}  // namespace

Result<Host> Host::discover() {
  Host host{.environment = current_environment()};
  host.directory = TRY(or_fix(located(real_path("."), "the working directory"),
                              "change to a directory that exists"));
  host.home = variable(host.environment, "HOME");
  host.user = variable(host.environment, "USER");
  if (host.user.empty() || !host.home.starts_with('/')) fill_in_from_account(host);
  if (!host.home.starts_with('/')) {
    return fail("cannot tell where your home directory is", "set HOME to an absolute path");
  }
  host.home = absolute_path("/", host.home);
  host.real_home = real_path(host.home).value_or(host.home);
  return host;
}

bool Host::contains_a_home(const std::string& path) const {
  if (is_within(real_home, path)) return true;
  const auto is_inside = [&](const std::string& other) { return is_within(other, path); };
  if (std::ranges::any_of(peoples_homes(), is_inside)) return true;
  // A bind mount gives a directory a second name with no link in it.
  const auto status = file_status(path);
  for (std::string at = real_home; status && at != "/"; at = parent_path(at)) {
    const auto other = file_status(at);
    if (other && other->st_dev == status->st_dev && other->st_ino == status->st_ino) return true;
  }
  return false;
}

std::string Host::directory_from(std::string_view name, std::string_view fallback) const {
  const std::string value = variable(environment, name);
  return absolute_path(home, value.starts_with('/') ? value : fallback);
}

std::string Host::state_path() const {
  const std::string chosen = variable(environment, "REDOUBT_HOME");
  if (!chosen.empty()) return expand_path(directory, home, chosen);
  return join_path(directory_from("XDG_STATE_HOME", ".local/state"), "redoubt");
}

}  // namespace redoubt::store
