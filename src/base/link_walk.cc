#include "base/link_walk.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"

namespace redoubt {

std::optional<LinkWalk> walk_links(const std::string& path,
                                   const std::function<bool(const std::string&)>& may_visit) {
  constexpr int kMostLinks = 40;
  Strings pending;
  const auto push = [&](std::string_view more) {
    const Strings parts = split(more, '/');
    pending.insert(pending.end(), parts.rbegin(), parts.rend());
  };
  push(path);
  LinkWalk walk{.path = "/"};
  std::string& at = walk.path;
  for (int links_left = kMostLinks; !pending.empty();) {
    at = absolute_path(at, pending.back());
    pending.pop_back();
    if (!may_visit(at)) return std::nullopt;
    const auto target = read_link(AT_FDCWD, at);
    if (!target && target.error().errno_value == EINVAL) continue;
    if (!target || --links_left == 0) return std::nullopt;
    walk.links[at] = *target;
    push(*target);
    at = target->starts_with('/') ? "/" : parent_path(at);
  }
  return walk;
}

}  // namespace redoubt
