#include "image/unpack/layer_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/path.h"
#include "image/rooted_path.h"

namespace redoubt::image {
namespace {

using Kind = LayerEntry::Kind;

constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";
// The bookkeeping of aufs, which old layers contain.
constexpr std::string_view kMetadata = ".wh..wh.";

size_t key(const std::string& path) {
  return std::hash<std::string>()(path);
}

Result<std::string> clean_path(const std::string& path) {
  Strings parts = split(path, '/');
  std::erase(parts, ".");
  if (contains(parts, "..")) return fail("a path with '..' in it could lead out of the image");
  return join(parts, "/");
}

Result<> check_depth(const std::string& path) {
  if (static_cast<size_t>(std::ranges::count(path, '/')) < kMaxImageDepth && path.size() < PATH_MAX)
    return {};
  return fail(
      concat("it lies more than ", kMaxImageDepth, " directories or ", PATH_MAX, " bytes deep"));
}

}  // namespace

Result<> LayerWriter::add(const LayerEntry& entry, const FileContent& content) {
  TRY(budget_.spend_entry());
  const std::string path = TRY(clean_path(entry.path));
  TRY(check_depth(path));
  if (path.empty()) {
    return entry.kind == Kind::kDirectory ? Result<>() : fail("the root has to be a directory");
  }
  const std::string name = base_name(path);
  TRY(enter(parent_path(path)));
  if (name.starts_with(kWhiteout)) return white_out(name);
  return put(name, entry, content);
}

Result<> LayerWriter::enter(const std::string& spelled) {
  if (has_place_ && !place_is_stale_ && place_.spelled == spelled) return {};
  leave();
  auto direct = root_.subdirectory(spelled);
  const std::string path = direct ? spelled : TRY(resolve_in_root(root_, spelled));
  TRY(check_depth(path));
  place_ = {spelled, path, direct ? std::move(*direct) : TRY(make_directories(path))};
  const FileStatus status = TRY(file_status(place_.directory.fd()));
  place_.times = {status.st_atim, status.st_mtim};
  for (std::string at = path; written_.insert(key(at)).second;) at = parent_path(at);
  has_place_ = true;
  place_is_stale_ = false;
  return {};
}

// A directory keeps the time that its own entry gave it. Caches of fonts and icons go by that.
void LayerWriter::leave() {
  if (std::exchange(has_place_, false)) futimens(place_.directory.fd(), place_.times.data());
}

Result<Directory> LayerWriter::make_directories(const std::string& path) {
  auto existing = root_.subdirectory(path);
  if (existing || !existing.error().is_not_found()) return existing;
  TRY(budget_.spend_entry());
  const Directory parent = TRY(make_directories(parent_path(path)));
  Directory made = TRY(parent.make_subdirectory(base_name(path)));
  TRY(check(fchmod(made.fd(), 0755), "cannot set a mode"));
  return made;
}

Result<> LayerWriter::put(const std::string& name, const LayerEntry& entry,
                          const FileContent& content) {
  const Directory& parent = place_.directory;
  const std::string path = join_path(place_.path, name);
  written_.insert(key(path));
  if (entry.kind == Kind::kHardLink) return put_hard_link(name, entry.target);

  // What is there is never written to, since it may be a link of either kind.
  const auto old = TRY(parent.status(name));
  if (old && (entry.kind != Kind::kDirectory || !S_ISDIR(old->st_mode))) {
    TRY(parent.remove(name));
    place_is_stale_ = !S_ISREG(old->st_mode);
  }
  if (entry.kind == Kind::kFile) {
    TRY(put_file(name, entry, content));
  } else if (entry.kind == Kind::kLink) {
    TRY(parent.make_link(name, entry.target));
  } else if (entry.kind == Kind::kDirectory) {
    TRY(check(fchmod(TRY(parent.make_subdirectory(name)).fd(), (entry.mode & 01777) | S_IRWXU),
              "cannot set a mode"));
  } else {
    left_out_.insert(key(path));
    return {};
  }
  const std::array<timespec, 2> times = {entry.modified, entry.modified};
  utimensat(parent.fd(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  return {};
}

Result<> LayerWriter::put_file(const std::string& name, const LayerEntry& entry,
                               const FileContent& content) {
  TRY(budget_.allows(entry.size));
  const Fd file = TRY(place_.directory.open_file(name, O_WRONLY | O_CREAT | O_EXCL, 0600));
  uint64_t end = 0;
  for (FilePiece piece; !(piece = TRY(content())).bytes.empty();) {
    if (piece.offset < end || piece.offset > entry.size ||
        piece.bytes.size() > entry.size - piece.offset) {
      return fail("its content does not fit its size");
    }
    // Holes count, since a copy or a disk image may fill them.
    TRY(budget_.spend(piece.offset - end + piece.bytes.size()));
    if (piece.offset != end)
      TRY(check(lseek(file.get(), static_cast<off_t>(piece.offset), SEEK_SET), "cannot write"));
    TRY(write_all(file.get(), piece.bytes));
    end = piece.offset + piece.bytes.size();
  }
  if (end < entry.size) {
    TRY(budget_.spend(entry.size - end));
    TRY(check(ftruncate(file.get(), static_cast<off_t>(entry.size)), "cannot write"));
  }
  return check(fchmod(file.get(), (entry.mode & 0777) | S_IRUSR), "cannot set a mode");
}

Result<> LayerWriter::put_hard_link(const std::string& name, const std::string& target) {
  const std::string spelled = TRY(clean_path(target));
  const std::string original =
      join_path(TRY(resolve_in_root(root_, parent_path(spelled))), base_name(spelled));
  if (original == join_path(place_.path, name)) return {};
  TRY(place_.directory.remove(name));
  place_is_stale_ = true;
  const auto status = TRY(root_.status(original));
  if (!status && left_out_.contains(key(original))) return {};
  if (!status || S_ISDIR(status->st_mode))
    return fail(concat("it is a hard link to ", target, ", which is no file of the image"));
  const Directory from = TRY(root_.subdirectory(parent_path(original)));
  return check(
      linkat(from.fd(), base_name(original).c_str(), place_.directory.fd(), name.c_str(), 0),
      "cannot link it to ", target);
}

Result<> LayerWriter::white_out(const std::string& name) {
  place_is_stale_ = true;
  const Directory& parent = place_.directory;
  if (name == kOpaque) {
    if (!cleared_.insert(key(place_.path)).second) return {};
    for (const DirectoryEntry& entry : TRY(parent.entries()))
      TRY(remove_lower(parent, join_path(place_.path, entry.name)));
    return {};
  }
  if (name.starts_with(kMetadata)) return {};
  const std::string hidden = name.substr(kWhiteout.size());
  if (hidden.empty() || hidden == "." || hidden == "..") return fail("it is a whiteout of nothing");
  return remove_lower(parent, join_path(place_.path, hidden));
}

// A whiteout spares what its own layer has brought, whichever of the two came first.
Result<> LayerWriter::remove_lower(const Directory& parent, const std::string& path) {
  const std::string name = base_name(path);
  if (!written_.contains(key(path))) return parent.remove(name);
  const auto status = TRY(parent.status(name));
  if (!status || !S_ISDIR(status->st_mode) || !cleared_.insert(key(path)).second) return {};
  const Directory inner = TRY(parent.subdirectory(name));
  for (const DirectoryEntry& entry : TRY(inner.entries()))
    TRY(remove_lower(inner, join_path(path, entry.name)));
  return {};
}

}  // namespace redoubt::image
