#include "image/tree_copy.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/path.h"

namespace redoubt::image {
namespace {

class StackCopier {
 public:
  StackCopier(const Directory& top, const TreeCopy& how) : top_(top), how_(how) {}

  Result<> copy(const LayerStack& from, const LayerStack& base, const Directory& to,
                const std::string& path) {
    for (const std::string& name : TRY(differing_names(from, base))) {
      const std::string inner = join_path(path, name);
      if (how_.takes && !how_.takes(inner)) continue;
      const auto found = TRY(from.find(name));
      if (how_.before_entry && (found || base.has(name))) TRY(how_.before_entry());
      if (found) {
        TRY(copy_entry(from, base, *found, to, inner));
      } else if (base.has(name)) {
        TRY(put_whiteout(to, name));
      }
    }
    return {};
  }

  OwnerList take_owners() { return std::move(owners_); }

 private:
  Result<> copy_entry(const LayerStack& from, const LayerStack& base,
                      const LayerStack::Found& found, const Directory& to,
                      const std::string& path) {
    const LayerEntry& entry = found.entry;
    const std::string& name = entry.path;
    const auto wanted = how_.on_disk ? how_.on_disk(found) : std::nullopt;
    if (entry.kind == LayerEntry::Kind::kSpecial || (how_.on_disk && !wanted)) return {};
    const Ownership owner{entry.uid, entry.gid, entry.mode};
    if (owner != Ownership{.mode = found.status.st_mode & 07777}) owners_[path] = owner;

    if (entry.kind == LayerEntry::Kind::kDirectory) {
      const LayerStack inner = TRY(from.subdirectory(name));
      const LayerStack inner_base = TRY(base.subdirectory(name));
      TRY(copy(inner, inner_base, TRY(to.make_subdirectory(name)), path));
    } else if (entry.kind == LayerEntry::Kind::kLink) {
      TRY(to.make_link(name, entry.target));
    } else if (TRY(copy_file(from, found, to, path))) {
      return {};
    }
    return describe(to, found, wanted);
  }

  // Gives whether it became a further name of a file.
  Result<bool> copy_file(const LayerStack& from, const LayerStack::Found& found,
                         const Directory& to, const std::string& path) {
    const std::string& name = found.entry.path;
    const Fd source = TRY(from.open_regular(name));
    if (how_.links && linkat(AT_FDCWD, proc_path(source.get()).c_str(), to.fd(), name.c_str(),
                             AT_SYMLINK_FOLLOW) == 0) {
      return true;
    }
    if (found.status.st_nlink > 1) {
      const auto [first, is_new] = linked_.try_emplace(found.status.st_ino, path);
      if (!is_new) {
        TRY(check(linkat(top_.fd(), first->second.c_str(), to.fd(), name.c_str(), 0),
                  "cannot link ", to.path_of(name)));
        return true;
      }
    }
    if (how_.before_content) TRY(how_.before_content(found.status));
    const Fd file = TRY(to.open_file(name, O_WRONLY | O_CREAT | O_EXCL, 0600));
    TRY(located(copy_contents(source.get(), file.get()), to.path_of(name)));
    return false;
  }

  // chown clears set-id bits, so it comes first.
  static Result<> describe(const Directory& parent, const LayerStack::Found& found,
                           const std::optional<Ownership>& wanted) {
    const char* name = found.entry.path.c_str();
    if (wanted) {
      TRY(check(fchownat(parent.fd(), name, wanted->uid, wanted->gid, AT_SYMLINK_NOFOLLOW),
                "cannot set the owner of ", parent.path_of(name)));
    }
    if (found.entry.kind != LayerEntry::Kind::kLink) {
      TRY(check(
          fchmodat(parent.fd(), name, (wanted ? wanted->mode : found.status.st_mode) & 07777, 0),
          "cannot set the mode of ", parent.path_of(name)));
    }
    const std::array<timespec, 2> times = {found.entry.modified, found.entry.modified};
    utimensat(parent.fd(), name, times.data(), AT_SYMLINK_NOFOLLOW);
    return {};
  }

  const Directory& top_;
  const TreeCopy& how_;
  OwnerList owners_;
  std::map<ino_t, std::string> linked_;
};

}  // namespace

Result<OwnerList> copy_stack(const LayerStack& stack, const Directory& into, const TreeCopy& how) {
  StackCopier copier(into, how);
  TRY(copier.copy(stack, how.base, into, ""));
  TRY(check(fchmod(into.fd(), 0755), "cannot set a mode"));
  return copier.take_owners();
}

Result<Strings> differing_names(const LayerStack& left, const LayerStack& right) {
  const Strings of_left = TRY(left.names_apart_from(right));
  const Strings of_right = TRY(right.names_apart_from(left));
  Strings names;
  std::ranges::set_union(of_left, of_right, std::back_inserter(names));
  return names;
}

Result<> put_whiteout(const Directory& directory, const std::string& name) {
  const FileStatus before = TRY(file_status(directory.fd()));
  // See is_whiteout.
  if (mknodat(directory.fd(), name.c_str(), S_IFCHR, 0) < 0 &&
      (errno != EPERM || mknodat(directory.fd(), name.c_str(), S_IFIFO, 0) < 0))
    return fail_errno("cannot hide ", directory.path_of(name));
  const std::array<timespec, 2> times = {before.st_atim, before.st_mtim};
  futimens(directory.fd(), times.data());
  return {};
}

}  // namespace redoubt::image
