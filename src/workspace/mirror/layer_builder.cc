#include "workspace/mirror/layer_builder.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/path.h"
#include "base/units.h"
#include "workspace/hiding/credential_content.h"
#include "workspace/hiding/credential_files.h"
#include "workspace/overlay_marks.h"

namespace redoubt::workspace {
namespace {

// The mount's lowerdir option has room for 255 bytes, and each layer slows a failing look-up.
constexpr size_t kMostLayers = 8;
constexpr uint64_t kEntryWeight = 4096;
constexpr uint64_t kLinkWeight = 64;
constexpr uint64_t kWeightWorthFreeing = 64 * kMiB;
constexpr uint64_t kSpaceToLeave = 256 * kMiB;

bool is_shown(const ScannedRow& one) {
  return !one.row.has(ManifestRow::kHidden);
}

uint64_t weight_of(const ScannedRow& one) {
  if (one.row.has(ManifestRow::kLinked)) return kLinkWeight;
  return kEntryWeight + (one.row.is_directory() ? 0 : one.row.size);
}

// How many of the old layers stay. One goes, with all above it, when most of it is out of date. A
// full stack is merged from the top until each layer outweighs all above it, as in an LSM tree.
size_t layers_to_keep(const Scan& scan, const LayerStack& old) {
  std::vector<uint64_t> live(old.names.size());
  uint64_t above = 0;
  for (const ScannedRow& one : scan.rows) {
    if (is_shown(one)) (one.is_dirty ? above : live.at(one.row.layer)) += weight_of(one);
  }
  size_t kept = 0;
  while (kept < live.size() && (old.weights[kept] < kWeightWorthFreeing + live[kept] ||
                                old.weights[kept] < 2 * live[kept])) {
    ++kept;
  }
  if (kept < kMostLayers) return kept;
  do {
    above += live[--kept];
  } while (kept > 1 && live[kept - 1] < 2 * above);
  return kept;
}

std::array<timespec, 2> both_times(int64_t modified_ns) {
  constexpr int64_t kNanoseconds = 1'000'000'000;
  const int64_t rest = ((modified_ns % kNanoseconds) + kNanoseconds) % kNanoseconds;
  const timespec time{.tv_sec = (modified_ns - rest) / kNanoseconds, .tv_nsec = rest};
  return {time, time};
}

// The state's filesystem may have no room for them, or none at all.
void mirror_attributes(int from, int to) {
  ignore_failure(copy_attributes(from, to, OverlayMarks::kDrop));
}

class LayerBuilder {
 public:
  LayerBuilder(Scan& scan, const Directory& tree, const FileStatus& owner, const Snapshot* old,
               size_t index, const CopyProgress& progress)
      : scan_(scan), tree_(tree), owner_(owner), old_(old), index_(index), progress_(progress) {}

  Result<uint64_t> run(const Directory& layer) {
    find_wanted();
    std::vector<Directory> below;
    for (size_t i = index_; i-- > 0;) below.push_back(TRY(old_->layers()[i].subdirectory("")));
    TRY(fill_directory(0, layer, below));
    return weight_;
  }

 private:
  // What has changed, what was in a layer that goes, and the directories above both.
  void find_wanted() {
    wanted_.resize(scan_.rows.size());
    size_t next_wanted = SIZE_MAX;
    for (size_t i = scan_.rows.size(); i-- > 0;) {
      const ScannedRow& one = scan_.rows[i];
      wanted_[i] = one.is_dirty || (is_shown(one) && one.row.layer >= index_) ||
                   next_wanted <= i + one.row.descendants;
      if (wanted_[i]) next_wanted = i;
      if (wanted_[i] && !one.row.is_directory()) ++total_;
    }
  }

  // `below` has the directories that an overlay would merge with this one, the topmost first.
  Result<> fill_directory(size_t index, const Directory& made,
                          const std::vector<Directory>& below) {
    std::map<std::string, bool> shows_through;
    for (const Directory& lower : below) {
      for (DirectoryEntry& entry : TRY(lower.entries()))
        shows_through.emplace(std::move(entry.name), entry.type != DT_CHR);
    }
    ScannedRow& own = scan_.rows[index];
    const auto source = tree_.subdirectory(std::string(own.path));
    for (size_t i = index + 1; i <= index + own.row.descendants;
         i += scan_.rows[i].row.descendants + 1) {
      ScannedRow& child = scan_.rows[i];
      const std::string name = base_name(child.path);
      if (wanted_[i] && is_shown(child)) {
        TRY(child.row.is_directory() ? add_directory(i, made, name, below)
                                     : located(add_leaf(child, source, made, name), child.path));
      }
      if (is_shown(child)) shows_through.erase(name);
    }
    for (const auto& [name, shows] : shows_through) {
      if (shows) TRY(make_whiteout(made, name));
    }
    own.row.layer = static_cast<uint8_t>(index_);
    weight_ += kEntryWeight;
    if (source) mirror_attributes(source->fd(), made.fd());
    return finish(made.fd(), own.row.mode | kEnterMode, own.row.modified_ns);
  }

  Result<> add_directory(size_t index, const Directory& parent, const std::string& name,
                         const std::vector<Directory>& below) {
    std::vector<Directory> merged;
    for (const Directory& lower : below) {
      const auto status = TRY(lower.status(name));
      if (status && !S_ISDIR(status->st_mode)) break;
      if (status) merged.push_back(TRY(lower.subdirectory(name)));
    }
    return fill_directory(index, TRY(parent.make_subdirectory(name)), merged);
  }

  // Root's sandbox sees the mirror through one map of owners, which is for the project's owner.
  Result<> finish(int fd, mode_t mode, int64_t modified_ns) const {
    if (geteuid() == 0) TRY(check(fchown(fd, owner_.st_uid, owner_.st_gid), "cannot set an owner"));
    TRY(check(fchmod(fd, mode), "cannot set a mode"));
    return check(futimens(fd, both_times(modified_ns).data()), "cannot set a time");
  }

  Result<> add_leaf(ScannedRow& one, const Result<Directory>& in_tree, const Directory& to,
                    const std::string& name) {
    ManifestRow& row = one.row;
    Result<> added;
    if (one.redacted != nullptr) {
      added = add_redacted(one, to, name);
    } else if (!one.is_dirty) {
      one.may_link = row.has(ManifestRow::kLinked);
      const Directory from = TRY(old_->layers().at(row.layer).subdirectory(parent_path(one.path)));
      TRY(copy_leaf(one, from, to, name));
    } else {
      added = in_tree ? copy_leaf(one, *in_tree, to, name) : Failure(in_tree.error());
    }
    // What the user has just removed or replaced, or cannot read, the sandbox does without.
    if (!added && contains(std::array{0, ENOENT, ENOTDIR, ELOOP, EINVAL, ENXIO, EACCES},
                           added.error().errno_value)) {
      row.flags |= ManifestRow::kHidden;
      if (added.error().errno_value != EACCES) row.flags |= ManifestRow::kRacy;
      return to.remove(name);
    }
    row.layer = static_cast<uint8_t>(index_);
    weight_ += weight_of(one);
    if (progress_) progress_(++done_, total_);
    return added;
  }

  Result<> add_redacted(const ScannedRow& one, const Directory& to, const std::string& name) const {
    const Fd file = TRY(to.open_file(name, O_WRONLY | O_CREAT | O_EXCL, 0600));
    TRY(write_all(file.get(), *one.redacted));
    return finish(file.get(), one.row.mode | S_IRUSR, one.row.modified_ns);
  }

  // A file of another owner or group could not be copied up by the overlay.
  bool link(ScannedRow& one, const Directory& from, const Directory& to,
            const std::string& name) const {
    const FileStatus status = from.status(name).value_or(std::nullopt).value_or(FileStatus{});
    const bool is_linked = S_ISREG(status.st_mode) && status.st_uid == owner_.st_uid &&
                           status.st_gid == owner_.st_gid && status.st_ino == one.row.inode &&
                           linkat(from.fd(), name.c_str(), to.fd(), name.c_str(), 0) == 0;
    if (is_linked) one.row.flags |= ManifestRow::kLinked;
    return is_linked;
  }

  Result<> copy_leaf(ScannedRow& one, const Directory& from, const Directory& to,
                     const std::string& name) {
    ManifestRow& row = one.row;
    row.flags &= ~ManifestRow::kLinked;
    if (row.type == Entry::Type::kLink) {
      TRY(to.make_link(name, TRY(from.link_target(name))));
      TRY(check(
          utimensat(to.fd(), name.c_str(), both_times(row.modified_ns).data(), AT_SYMLINK_NOFOLLOW),
          "cannot set a time"));
      if (geteuid() != 0) return {};
      return check(
          fchownat(to.fd(), name.c_str(), owner_.st_uid, owner_.st_gid, AT_SYMLINK_NOFOLLOW),
          "cannot set an owner");
    }
    const bool tries_reflink = can_reflink_ && !row.has(ManifestRow::kInLargeTree);
    if (one.may_link && !tries_reflink && link(one, from, to, name)) return {};
    const auto source = from.open_regular(name);
    if (!source) return link(one, from, to, name) ? Result<>() : Failure(source.error());
    const Fd copy = TRY(to.open_file(name, O_RDWR | O_CREAT | O_EXCL, 0600));
    can_reflink_ = can_reflink_ && ioctl(copy.get(), FICLONE, source->get()) == 0;
    if (!can_reflink_ && one.may_link && tries_reflink) {
      TRY(to.remove(name));
      return copy_leaf(one, from, to, name);
    }
    if (!can_reflink_) {
      TRY(check_space(to, row.size));
      TRY(copy_file(source->get(), copy.get()));
    }
    if (one.is_dirty && !row.matches(Entry::from(TRY(file_status(source->get()))))) {
      row.flags |= ManifestRow::kRacy;
      TRY(refuse_new_credential(one, copy));
    }
    mirror_attributes(source->get(), copy.get());
    return finish(copy.get(), row.mode, row.modified_ns);
  }

  // The file was judged before it was copied, and may have changed in between.
  Result<> refuse_new_credential(const ScannedRow& one, const Fd& copy) const {
    const Entry now = TRY(examine(tree_, std::string(one.path)));
    ManifestRow judged = one.row;
    judged.flags = 0;
    if (judged.matches(now) || one.row.has(ManifestRow::kGitObject)) return {};
    const std::string content = read_file(proc_path(copy.get()), kMaxScannedSize).value_or("");
    if (credential_kind(one.path) != CredentialKind::kNone ||
        judge_content(one.path, content).is_credential) {
      return fail("it is being written");
    }
    return {};
  }

  Result<> check_space(const Directory& to, uint64_t bytes) {
    unchecked_bytes_ += bytes;
    if (unchecked_bytes_ < kWeightWorthFreeing) return {};
    unchecked_bytes_ = 0;
    struct statvfs usage{};
    if (fstatvfs(to.fd(), &usage) < 0 || usage.f_bavail * usage.f_frsize > kSpaceToLeave) return {};
    return Failure({.message = concat("less than ", format_bytes(kSpaceToLeave),
                                      " is left on the disk that holds the project's mirror"),
                    .fix = "free some space, as with redoubt prune, or set REDOUBT_HOME to a "
                           "directory on the project's own filesystem",
                    .errno_value = ENOSPC});
  }

  Scan& scan_;
  const Directory& tree_;
  FileStatus owner_;
  const Snapshot* old_;
  size_t index_;
  const CopyProgress& progress_;
  std::vector<bool> wanted_;
  bool can_reflink_ = true;
  uint64_t weight_ = 0;
  uint64_t unchecked_bytes_ = 0;
  uint64_t done_ = 0;
  uint64_t total_ = 0;
};

}  // namespace

Result<LayerStack> build_layer(Scan& scan, const Directory& tree, const Directory& layers,
                               const Snapshot* old, const CopyProgress& progress) {
  LayerStack stack;
  if (old != nullptr) {
    stack.names = old->layer_names();
    for (const JsonValue& weight : old->facts()["weights"].items())
      stack.weights.push_back(weight.number());
    stack.weights.resize(stack.names.size());
    if (std::ranges::none_of(scan.rows, &ScannedRow::is_dirty)) return stack;
  }
  const size_t kept = layers_to_keep(scan, stack);
  stack.names.resize(kept);
  stack.weights.resize(kept);

  FileStatus owner = TRY(file_status(tree.fd()));
  if (geteuid() == 0) {
    TRY(check(fchown(layers.fd(), owner.st_uid, owner.st_gid), "cannot hand over ", layers.path()));
  } else {
    owner.st_uid = geteuid();
    owner.st_gid = getegid();
  }
  const std::string name = to_hex(random_bytes(6));
  const auto weight =
      LayerBuilder(scan, tree, owner, old, kept, progress).run(TRY(layers.make_subdirectory(name)));
  if (!weight) ignore_failure(layers.remove(name));
  stack.weights.push_back(TRY(weight));
  stack.names.push_back(name);
  return stack;
}

}  // namespace redoubt::workspace
