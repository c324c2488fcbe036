// What the image store keeps, how large that is, and the removal of the rest.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/path.h"
#include "confine/owner_access.h"
#include "image/derived_copies.h"
#include "image/store.h"

namespace redoubt::image {
namespace {

constexpr const char* kCacheName = "cache";

struct CacheEntry {
  std::string name;
  std::string digest;
  int64_t used_ns = 0;
};

// The latest first.
std::vector<CacheEntry> cache_entries(const Directory& images) {
  std::vector<CacheEntry> found;
  const auto cache = images.subdirectory(kCacheName);
  if (!cache) return found;
  for (const DirectoryEntry& entry : cache->entries().value_or(std::vector<DirectoryEntry>())) {
    const FileStatus status =
        cache->status(entry.name).value_or(std::nullopt).value_or(FileStatus{});
    found.push_back(
        {entry.name, cache->read(entry.name, kKiB).value_or(""), nanoseconds(status.st_mtim)});
  }
  std::ranges::sort(found, std::greater(), &CacheEntry::used_ns);
  return found;
}

bool is_cached(const std::vector<CacheEntry>& cache, const std::string& digest) {
  return std::ranges::find(cache, digest, &CacheEntry::digest) != cache.end();
}

std::string cache_name(const std::string& owner, const std::string& key) {
  return sha256_hex(concat(owner, '\0', key));
}

bool is_unused(const Directory& directory) {
  return flock(directory.fd(), LOCK_EX | LOCK_NB) == 0;
}

uint64_t bytes_of(const std::vector<DerivedCopy>& copies) {
  uint64_t bytes = 0;
  for (const DerivedCopy& copy : copies) bytes += copy.bytes;
  return bytes;
}

// Adds up images, and counts each layer once.
class SizeSum {
 public:
  explicit SizeSum(const Directory& images) : images_(images) {}

  uint64_t add(const ImageRecord& record) {
    uint64_t added = record.layers.empty() ? record.bytes : 0;
    if (seen_.insert(record.digest).second) added += bytes_of(disks_of(images_, record.digest));
    for (const std::string& id : record.layers) {
      if (!seen_.insert(id).second) continue;
      added += layer(id).bytes + layer(id).blob_bytes + bytes_of(owners_layers_of(images_, id));
    }
    return added;
  }

  const LayerRecord& layer(const std::string& id) {
    const auto [found, is_new] = layers_.try_emplace(id);
    if (is_new) {
      found->second =
          layer_directory(images_, id).and_then(read_layer_record).value_or(LayerRecord());
    }
    return found->second;
  }

 private:
  const Directory& images_;
  std::set<std::string> seen_;
  std::map<std::string, LayerRecord> layers_;
};

// An owners layer has files of other users.
Result<> remove_draft(const Directory& drafts, const std::string& name) {
  if (drafts.remove(name)) return {};
  return TRY(confine::OwnerAccess::open()).run([&] { return drafts.remove(name); });
}

Result<> drop_layers_but(const std::set<std::string>& kept, const Directory& images,
                         const Directory& drafts) {
  if (!images.has(kStoredLayersName)) return {};
  const Directory layers = TRY(images.subdirectory(kStoredLayersName));
  for (const DirectoryEntry& entry : TRY(layers.entries())) {
    if (kept.contains(entry.name)) continue;
    if (const auto layer = layers.subdirectory(entry.name); layer && is_unused(*layer))
      TRY(layers.move(entry.name, drafts, to_hex(random_bytes(8))));
  }
  unlinkat(images.fd(), kStoredLayersName, AT_REMOVEDIR);
  return {};
}

}  // namespace

Result<> ImageStore::remember(const std::string& key, const Image& image) const {
  const Directory locked = TRY(lock(LOCK_SH));
  return TRY(directory_.make_subdirectory(kCacheName))
      .replace(cache_name(owner_, key), image.record.digest);
}

Result<std::optional<Image>> ImageStore::recall(const std::string& key) const {
  const std::string path = join_path(kCacheName, cache_name(owner_, key));
  auto image =
      directory_.read(path, kKiB).and_then(std::bind_front(&ImageStore::find_digest, this));
  if (!image) return std::nullopt;
  utimensat(directory_.fd(), path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
  return std::move(*image);
}

Result<ImageStore::Listing> ImageStore::list() const {
  const Directory locked = TRY(lock(LOCK_SH));
  const Names names = TRY(read_names());
  const std::vector<CacheEntry> cache = cache_entries(directory_);
  Listing listing;
  std::vector<ImageRecord> cached;
  for (const std::string& digest : TRY(digests())) {
    const auto image = open_image(digest);
    if (!image) {
      listing.unreadable.push_back(image.error());
    } else if (is_cached(cache, digest) && !contains(std::views::values(names), digest)) {
      cached.push_back(image->record);
    } else {
      listing.images.push_back(listed(names, image->record));
    }
  }
  std::ranges::sort(listing.images, std::greater(),
                    [](const Listed& image) { return image.record.added_ns; });

  SizeSum sum(directory_);
  std::map<std::string, size_t> users;
  for (const Listed& image : listing.images) {
    listing.bytes += sum.add(image.record);
    for (const std::string& id : image.record.layers) ++users[id];
  }
  for (Listed& image : listing.images) {
    for (const std::string& id : image.record.stack)
      image.shared_bytes += users[id] > 1 ? sum.layer(id).bytes : 0;
  }
  for (const ImageRecord& record : cached) listing.cached_bytes += sum.add(record);
  listing.bytes += listing.cached_bytes;
  return listing;
}

Result<> ImageStore::prune_cache(uint64_t age_ms, uint64_t most_bytes) const {
  if (!directory_.has(kCacheName)) return {};
  const Directory locked = TRY(lock(LOCK_EX));
  SizeSum sum(directory_);
  const auto size_of = [&](const std::string& digest) {
    return sum.add(read_record(digest).value_or(ImageRecord()));
  };
  for (const auto& [name, digest] : TRY(read_names())) size_of(digest);
  uint64_t bytes = 0;
  for (const CacheEntry& entry : cache_entries(directory_)) {
    const uint64_t unused_ms = std::max<int64_t>(wall_clock_ns() - entry.used_ns, 0) / 1'000'000;
    bytes += size_of(entry.digest);
    if (unused_ms >= age_ms || bytes > most_bytes)
      TRY(directory_.remove(join_path(kCacheName, entry.name)));
  }
  unlinkat(directory_.fd(), kCacheName, AT_REMOVEDIR);
  return {};
}

// Moves what is not needed among the drafts. The store is locked.
Result<size_t> ImageStore::drop_unused(const std::function<Result<Strings>()>& needed,
                                       const Directory& drafts) const {
  const Names names = TRY(read_names());
  const std::vector<CacheEntry> cache = cache_entries(directory_);
  size_t dropped = 0;
  std::set<std::string> kept_layers;
  bool knows_all_layers = true;
  for (const std::string& digest : TRY(digests())) {
    const std::string place = digest.substr(kDigestPrefix.size());
    const bool is_wanted = contains(std::views::values(names), digest) || is_cached(cache, digest);
    // A new sandbox has its image open until its record names that, so the lock comes first.
    const Directory own = TRY(directory_.subdirectory(place));
    const bool is_closed = is_unused(own);
    if (!is_wanted && is_closed && !contains(TRY(needed()), digest)) {
      TRY(directory_.move(place, drafts, to_hex(random_bytes(8))));
      ++dropped;
      continue;
    }
    const auto record = read_record(digest);
    knows_all_layers = knows_all_layers && record;
    if (!record || record->layers.empty()) continue;
    kept_layers.insert(record->layers.begin(), record->layers.end());
    // An earlier release's tree, which a new pull has replaced.
    if (is_closed && own.has(kTreeName)) TRY(own.move(kTreeName, drafts, to_hex(random_bytes(8))));
  }
  if (knows_all_layers) TRY(drop_layers_but(kept_layers, directory_, drafts));
  return dropped;
}

Result<size_t> ImageStore::sweep(const std::function<Result<Strings>()>& needed) const {
  const Directory drafts = TRY(directory_.make_subdirectory(kDraftsName));
  size_t images = 0;
  std::vector<DirectoryEntry> found;
  {
    // Under the lock, each draft that is listed is locked already if it is in use.
    const Directory locked = TRY(lock(LOCK_EX));
    images = TRY(drop_unused(needed, drafts));
    found = TRY(drafts.entries());
  }
  for (const DirectoryEntry& entry : found) {
    if (const auto draft = drafts.subdirectory(entry.name); draft && is_unused(*draft))
      TRY(remove_draft(drafts, entry.name));
  }
  return images;
}

}  // namespace redoubt::image
