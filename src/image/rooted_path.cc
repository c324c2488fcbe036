#include "image/rooted_path.h"

#include "base/path.h"

namespace redoubt::image {
namespace {

template <typename Tree>
LinkReader links_of(const Tree& root) {
  return [&root](const std::string& path) -> Result<std::optional<std::string>> {
    const auto status = TRY(root.status(path));
    if (!status || !S_ISLNK(status->st_mode)) return std::nullopt;
    return TRY(root.link_target(path));
  };
}

}  // namespace

Result<std::string> resolve_links(const LinkReader& read, std::string_view path) {
  constexpr int kMaxLinks = 40;
  constexpr size_t kMaxSteps = 8 * kMaxImageDepth;
  Strings pending;
  const auto push = [&](std::string_view more) {
    const Strings parts = split(more, '/');
    pending.insert(pending.end(), parts.rbegin(), parts.rend());
  };
  push(path);
  std::string at;
  int links = 0;
  for (size_t steps = 0; !pending.empty(); ++steps) {
    if (links > kMaxLinks || steps > kMaxSteps)
      return fail_with_errno(ELOOP, concat("cannot follow ", path));
    const std::string part = std::move(pending.back());
    pending.pop_back();
    if (part == ".") continue;
    at = part == ".." ? parent_path(at) : join_path(at, part);
    const auto target = TRY(read(at));
    if (!target) continue;
    at = target->starts_with('/') ? "" : parent_path(at);
    push(*target);
    ++links;
  }
  return at;
}

Result<std::string> resolve_in_root(const Directory& root, std::string_view path) {
  return resolve_links(links_of(root), path);
}

Result<std::string> resolve_in_root(const LayerStack& root, std::string_view path) {
  return resolve_links(links_of(root), path);
}

Result<Fd> open_in_root(const LayerStack& root, std::string_view path) {
  return root.open_regular(TRY(resolve_in_root(root, path)));
}

Result<std::string> read_in_root(const LayerStack& root, std::string_view path, size_t limit) {
  return root.read(TRY(resolve_in_root(root, path)), limit);
}

Result<Fd> open_in_root(const Directory& root, std::string_view path) {
  return root.open_regular(TRY(resolve_in_root(root, path)));
}

Result<std::string> read_in_root(const Directory& root, std::string_view path, size_t limit) {
  return root.read(TRY(resolve_in_root(root, path)), limit);
}

}  // namespace redoubt::image
