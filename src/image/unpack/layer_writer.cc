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

// The part of a sorted container whose paths lie beneath a directory. '0' comes after '/'.
template <typename Paths>
auto beneath(Paths& paths, const std::string& directory) {
  if (directory.empty()) return std::pair(paths.begin(), paths.end());
  return std::pair(paths.lower_bound(directory + "/"), paths.lower_bound(directory + "0"));
}

template <typename Paths>
void erase_within(Paths& paths, const std::string& path) {
  paths.erase(path);
  const auto [first, last] = beneath(paths, path);
  paths.erase(first, last);
}

void set_times(const Directory& parent, const std::string& name, const timespec& modified) {
  const std::array<timespec, 2> times = {modified, modified};
  utimensat(parent.fd(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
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
    if (entry.kind != Kind::kDirectory) return fail("the root has to be a directory");
    note_owner(path, entry);
    return {};
  }
  if (base_name(path).starts_with(kWhiteout)) {
    TRY(enter(parent_path(path)));
    return white_out(base_name(path));
  }
  if (entry.kind == Kind::kHardLink) return put_hard_link(path, entry.target);
  TRY(enter(parent_path(path)));
  return put(base_name(path), entry, content);
}

LayerMarks LayerWriter::finish() {
  leave();
  return std::move(marks_);
}

Result<std::optional<LayerEntry>> LayerWriter::find_lower(const std::string& path) const {
  for (std::string at = path; !at.empty(); at = parent_path(at)) {
    if (marks_.hidden.contains(at) || marks_.cleared.contains(parent_path(at))) return std::nullopt;
    const auto own = TRY(root_.status(at));
    if (own && !S_ISDIR(own->st_mode)) return std::nullopt;
  }
  return lower_.find(path);
}

Result<std::string> LayerWriter::resolve(const std::string& spelled) const {
  const LinkReader read = [this](const std::string& path) -> Result<std::optional<std::string>> {
    const auto own = TRY(root_.status(path));
    if (own && S_ISLNK(own->st_mode)) return TRY(root_.link_target(path));
    const auto lower = own ? std::nullopt : TRY(find_lower(path));
    if (!lower || lower->kind != Kind::kLink) return std::nullopt;
    return lower->target;
  };
  return resolve_links(read, spelled);
}

Result<> LayerWriter::enter(const std::string& spelled) {
  if (has_place_ && !place_is_stale_ && place_.spelled == spelled) return {};
  leave();
  auto direct = root_.subdirectory(spelled);
  const std::string path = direct ? spelled : TRY(resolve(spelled));
  TRY(check_depth(path));
  place_ = {spelled, path, direct ? std::move(*direct) : TRY(make_directories(path))};
  const FileStatus status = TRY(file_status(place_.directory.fd()));
  place_.times = {status.st_atim, status.st_mtim};
  has_place_ = true;
  place_is_stale_ = false;
  return {};
}

// A directory keeps the time that its own entry gave it. Caches of fonts and icons go by that.
void LayerWriter::leave() {
  if (std::exchange(has_place_, false)) futimens(place_.directory.fd(), place_.times.data());
}

// A directory that the layer only implies hides the lower one's owner, mode and time, so it takes
// them over.
Result<Directory> LayerWriter::make_directories(const std::string& path) {
  auto existing = root_.subdirectory(path);
  if (existing || !existing.error().is_not_found()) return existing;
  TRY(budget_.spend_entry());
  const Directory parent = TRY(make_directories(parent_path(path)));
  const auto lower = TRY(find_lower(path));
  if (lower && lower->kind != Kind::kDirectory)
    return fail_with_errno(ENOTDIR, "cannot open " + path);
  const timespec parents_time = TRY(file_status(parent.fd())).st_mtim;
  Directory made = TRY(parent.make_subdirectory(base_name(path)));
  TRY(check(fchmod(made.fd(), lower ? stored_mode(lower->mode, true) : 0755), "cannot set a mode"));
  set_times(parent, ".", parents_time);
  if (lower) {
    set_times(made, ".", lower->modified);
    note_owner(path, *lower);
  }
  return made;
}

void LayerWriter::note_owner(const std::string& path, const LayerEntry& entry) {
  const mode_t mode = entry.kind == Kind::kLink ? 0777 : entry.mode & 07777;
  if (entry.uid == 0 && entry.gid == 0 &&
      mode == stored_mode(mode, entry.kind == Kind::kDirectory)) {
    marks_.owners.erase(path);
  } else {
    marks_.owners[path] = {entry.uid, entry.gid, mode};
  }
}

// What is there is never written to, since it may be a link of either kind.
Result<> LayerWriter::clear_place(const std::string& name) {
  const std::string path = join_path(place_.path, name);
  TRY(place_.directory.remove(name));
  erase_within(marks_.owners, path);
  erase_within(copied_up_, path);
  // Or a directory that comes later would show the lower layers' entries again.
  marks_.hidden.insert(path);
  place_is_stale_ = true;
  return {};
}

Result<> LayerWriter::put(const std::string& name, const LayerEntry& entry,
                          const FileContent& content) {
  const Directory& parent = place_.directory;
  const std::string path = join_path(place_.path, name);
  const auto old = TRY(parent.status(name));
  if (entry.kind == Kind::kSpecial ||
      (old && (entry.kind != Kind::kDirectory || !S_ISDIR(old->st_mode))))
    TRY(clear_place(name));
  // It may replace a lower link on the way to this place.
  if (place_.path != place_.spelled) place_is_stale_ = true;
  if (entry.kind == Kind::kFile) {
    TRY(put_file(name, entry, content));
  } else if (entry.kind == Kind::kLink) {
    TRY(parent.make_link(name, entry.target));
  } else if (entry.kind == Kind::kDirectory) {
    TRY(check(fchmod(TRY(parent.make_subdirectory(name)).fd(), stored_mode(entry.mode, true)),
              "cannot set a mode"));
  } else {
    left_out_.insert(path);
    return {};
  }
  note_owner(path, entry);
  set_times(parent, name, entry.modified);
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
  return check(fchmod(file.get(), stored_mode(entry.mode, false)), "cannot set a mode");
}

// A hard link cannot lead into another layer's tree.
Result<> LayerWriter::copy_up(const std::string& path) {
  const auto lower = TRY(find_lower(path));
  if (!lower || lower->kind == Kind::kDirectory) return {};
  TRY(budget_.spend_entry());
  TRY(enter(parent_path(path)));
  std::string piece;
  uint64_t offset = 0;
  TRY(put(base_name(path), *lower, [&]() -> Result<FilePiece> {
    piece = TRY(lower_.read(path, offset));
    return FilePiece{piece, std::exchange(offset, offset + piece.size())};
  }));
  copied_up_.insert(path);
  return {};
}

Result<> LayerWriter::put_hard_link(const std::string& path, const std::string& target) {
  const std::string spelled = TRY(clean_path(target));
  const std::string original = join_path(TRY(resolve(parent_path(spelled))), base_name(spelled));
  if (!root_.has(original)) TRY(copy_up(original));
  TRY(enter(parent_path(path)));
  const std::string name = base_name(path);
  const std::string own = join_path(place_.path, name);
  if (original == own) return {};
  if (place_.directory.has(name) || left_out_.contains(original)) TRY(clear_place(name));
  place_is_stale_ = true;
  const auto status = TRY(root_.status(original));
  if (!status && left_out_.contains(original)) return {};
  if (!status || S_ISDIR(status->st_mode))
    return fail(concat("it is a hard link to ", target, ", which is no file of the image"));
  if (const auto owner = marks_.owners.find(original); owner != marks_.owners.end())
    marks_.owners[own] = owner->second;
  const Directory from = TRY(root_.subdirectory(parent_path(original)));
  return check(
      linkat(from.fd(), base_name(original).c_str(), place_.directory.fd(), name.c_str(), 0),
      "cannot link it to ", target);
}

// A whiteout spares what its own layer has brought, whichever of the two came first.
Result<> LayerWriter::white_out(const std::string& name) {
  place_is_stale_ = true;
  const bool is_opaque = name == kOpaque;
  if (!is_opaque && name.starts_with(kMetadata)) return {};
  const std::string hidden = is_opaque ? "" : name.substr(kWhiteout.size());
  if (!is_opaque && (hidden.empty() || hidden == "." || hidden == ".."))
    return fail("it is a whiteout of nothing");
  const std::string path = join_path(place_.path, hidden);
  (is_opaque ? marks_.cleared : marks_.hidden).insert(path);

  const auto [first, last] = beneath(copied_up_, path);
  Strings gone(first, last);
  if (copied_up_.contains(path)) gone.push_back(path);
  for (const std::string& copy : gone) {
    TRY(root_.remove(copy));
    marks_.owners.erase(copy);
    copied_up_.erase(copy);
  }
  return {};
}

}  // namespace redoubt::image
