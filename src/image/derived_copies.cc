#include "image/derived_copies.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "base/path.h"
#include "image/owners_layer.h"

namespace redoubt::image {
namespace {

// In an image's directory; see backend/microvm/boot/boot_cache.h.
constexpr const char* kDisksName = "microvm.v1";

Strings names_in(const Directory& images, const std::string& path) {
  const auto entries = images.subdirectory(path).and_then(&Directory::entries);
  Strings names;
  for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>()))
    names.push_back(entry.name);
  return names;
}

FileStatus status_in(const Directory& images, const std::string& path) {
  return images.status(path).value_or(std::nullopt).value_or(FileStatus{});
}

}  // namespace

std::vector<DerivedCopy> owners_layers_of(const Directory& images, const std::string& layer_id) {
  const std::string layer = join_path(kStoredLayersName, layer_id);
  std::vector<DerivedCopy> copies;
  for (const std::string& name : names_in(images, layer)) {
    if (!name.ends_with(kOwnersSizeSuffix)) continue;
    const std::string note = join_path(layer, name);
    copies.push_back({layer_id, note.substr(0, note.size() - kOwnersSizeSuffix.size()), note,
                      parse_unsigned(images.read(note).value_or("")).value_or(0),
                      nanoseconds(status_in(images, note).st_mtim)});
  }
  return copies;
}

std::vector<DerivedCopy> disks_of(const Directory& images, const std::string& digest) {
  if (!is_digest(digest)) return {};
  const std::string disks = join_path(digest.substr(kDigestPrefix.size()), kDisksName);
  std::vector<DerivedCopy> copies;
  for (const std::string& name : names_in(images, disks)) {
    if (!name.starts_with("disk-")) continue;
    const FileStatus status = status_in(images, join_path(disks, name));
    copies.push_back({digest, join_path(disks, name), join_path(disks, "outline-" + name),
                      static_cast<uint64_t>(status.st_blocks) * S_BLKSIZE,
                      nanoseconds(status.st_mtim)});
  }
  return copies;
}

std::vector<DerivedCopy> all_derived_copies(const Directory& images) {
  std::vector<DerivedCopy> copies;
  for (const std::string& id : names_in(images, kStoredLayersName))
    std::ranges::move(owners_layers_of(images, id), std::back_inserter(copies));
  for (const std::string& name : names_in(images, ""))
    std::ranges::move(disks_of(images, concat(kDigestPrefix, name)), std::back_inserter(copies));
  std::ranges::sort(copies, std::greater(), &DerivedCopy::used_ns);
  return copies;
}

Result<Directory> lock_derived_copies(const Directory& images, bool to_remove) {
  Directory locked = TRY(images.subdirectory(""));
  TRY(check(TEMP_FAILURE_RETRY(flock(locked.fd(), to_remove ? LOCK_EX : LOCK_SH)), "cannot lock ",
            locked.path()));
  return locked;
}

}  // namespace redoubt::image
