#include "workspace/listing.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/path.h"

// The file is rows of two 64-bit numbers: the version and the time, and then, in order, the hash of
// each path with its item. Two paths with one hash can only cause a needless conflict.
namespace redoubt::workspace {
namespace {

constexpr uint64_t kListingVersion = 1;
constexpr uint64_t kDirectoryBit = uint64_t{1} << 63;
constexpr int64_t kSecond = 1'000'000'000;

using Row = std::array<uint64_t, 2>;

uint64_t fnv1a(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

Row read_row(const Fd& file, uint64_t index) {
  Row row{};
  ignore_failure(pread(file.get(), row.data(), sizeof row, static_cast<off_t>(index * sizeof row)));
  return row;
}

// A filesystem that keeps whole seconds may have rounded a later change down.
bool has_not_changed(int64_t changed_ns, int64_t since_ns) {
  return changed_ns + (changed_ns % kSecond == 0 ? 2 * kSecond : 0) <= since_ns;
}

// On some filesystems a directory lists another inode number than stat gives.
uint64_t listed_inode(const Directory& tree, const std::string& path) {
  const auto entries = tree.subdirectory(parent_path(path)).and_then(&Directory::entries);
  if (!entries) return 0;
  const auto found = std::ranges::find(*entries, base_name(path), &DirectoryEntry::name);
  return found == entries->end() ? 0 : found->inode & ~kDirectoryBit;
}

}  // namespace

void Listing::Builder::add(std::string_view path, Item item) {
  rows_.emplace_back(
      fnv1a(path), item.is_directory ? item.number | kDirectoryBit : item.number & ~kDirectoryBit);
}

std::string Listing::Builder::finish(int64_t time_ns) {
  std::ranges::sort(rows_);
  rows_.emplace(rows_.begin(), kListingVersion, time_ns);
  return {reinterpret_cast<const char*>(rows_.data()), rows_.size() * sizeof(Row)};
}

Result<Listing> Listing::open(const Directory& store, const std::string& name) {
  Listing listing;
  listing.file_ = TRY(store.open_regular(name));
  listing.rows_ = TRY(file_status(listing.file_.get())).st_size / sizeof(Row);
  const Row header = read_row(listing.file_, 0);
  TRY(check_format_version(static_cast<int64_t>(header[0]), kListingVersion, store.path_of(name)));
  listing.time_ns_ = static_cast<int64_t>(header[1]);
  return listing;
}

std::optional<Listing::Item> Listing::find(std::string_view path) const {
  const uint64_t hash = fnv1a(path);
  for (uint64_t low = 1, high = rows_; low < high;) {
    const uint64_t middle = low + ((high - low) / 2);
    const auto [key, value] = read_row(file_, middle);
    if (key == hash) {
      return Item{.is_directory = (value & kDirectoryBit) != 0, .number = value & ~kDirectoryBit};
    }
    if (key < hash) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return std::nullopt;
}

std::string Listing::for_copy(const Successors& successors, int64_t time_ns) const {
  std::vector<Row> rows = {{kListingVersion, static_cast<uint64_t>(time_ns)}};
  for (uint64_t index = 1; index < rows_; ++index) {
    uint64_t& item = rows.emplace_back(read_row(file_, index))[1];
    if ((item & kDirectoryBit) != 0) continue;
    const auto found = successors.find(item);
    const bool is_untouched =
        found != successors.end() && has_not_changed(found->second.second, time_ns_);
    item = is_untouched ? found->second.first & ~kDirectoryBit : ~kDirectoryBit;
  }
  return {reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(Row)};
}

bool Listing::is_intact(const Directory& tree, const std::string& path, const Entry& now) const {
  const auto item = find(path);
  if (!item || !now.exists()) return !item && !now.exists();
  if (item->is_directory || now.is_directory()) {
    return item->is_directory && now.is_directory() && item->number == now.mode;
  }
  return has_not_changed(now.changed_ns, time_ns_) &&
         (item->number == now.inode || item->number == listed_inode(tree, path));
}

}  // namespace redoubt::workspace
