#include "workspace/mirror/manifest.h"

#include <sys/mman.h>

#include <algorithm>

namespace redoubt::workspace {
namespace {

constexpr int64_t kManifestVersion = 1;

struct ManifestHeader {
  int64_t version = kManifestVersion;
  uint64_t rows = 0;
  uint64_t path_bytes = 0;
};

template <typename T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace

ManifestRow ManifestRow::from(const Entry& entry) {
  return {.inode = entry.inode,
          .size = entry.size,
          .modified_ns = entry.modified_ns,
          .changed_ns = entry.changed_ns,
          .mode = static_cast<uint16_t>(entry.mode),
          .type = entry.type};
}

bool ManifestRow::matches(const Entry& now) const {
  if (has(kSynthetic)) return !now.exists();
  if (has(kRacy) || type != now.type || mode != now.mode || size != now.size) return false;
  // git touches an object that it would otherwise write again.
  if (has(kGitObject) && !is_directory()) return inode == now.inode;
  // Making or removing a hard link moves the change time.
  return inode == now.inode && modified_ns == now.modified_ns &&
         (has(kLinked) || changed_ns == now.changed_ns);
}

bool precedes_in_tree(std::string_view left, std::string_view right) {
  const auto [one, other] = std::ranges::mismatch(left, right);
  if (other == right.end()) return false;
  if (one == left.end() || *one == '/') return true;
  return *other != '/' && static_cast<unsigned char>(*one) < static_cast<unsigned char>(*other);
}

Result<TreeManifest> TreeManifest::open(const Directory& directory, const std::string& name) {
  const std::string path = directory.path_of(name);
  const Fd file = TRY(directory.open_regular(name));
  const auto size = static_cast<size_t>(TRY(file_status(file.get())).st_size);
  if (size < sizeof(ManifestHeader)) return fail(path + " is damaged");
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) return fail_errno("cannot read ", path);
  TreeManifest manifest;
  manifest.mapping_ = {static_cast<const char*>(start), size};

  const auto& header = *static_cast<const ManifestHeader*>(start);
  TRY(check_format_version(header.version, kManifestVersion, path));
  std::string_view rest = manifest.mapping_.substr(sizeof header);
  if (header.rows == 0 || header.rows > rest.size() / sizeof(ManifestRow))
    return fail(path + " is damaged");
  manifest.rows_ = {reinterpret_cast<const ManifestRow*>(rest.data()), header.rows};
  rest.remove_prefix(manifest.rows_.size_bytes());
  manifest.paths_ = rest.substr(0, header.path_bytes);
  auto facts = JsonValue::parse(rest.substr(manifest.paths_.size()));
  if (!facts) return fail(path + " is damaged");
  manifest.facts_ = std::move(*facts);
  return manifest;
}

TreeManifest::TreeManifest(TreeManifest&& other) noexcept
    : mapping_(std::exchange(other.mapping_, {})),
      rows_(other.rows_),
      paths_(other.paths_),
      facts_(std::move(other.facts_)) {}

TreeManifest::~TreeManifest() {
  if (!mapping_.empty()) munmap(const_cast<char*>(mapping_.data()), mapping_.size());
}

std::string_view TreeManifest::path_of(const ManifestRow& row) const {
  if (size_t{row.path_offset} + row.path_size >= paths_.size()) return "";
  return paths_.substr(row.path_offset, row.path_size);
}

const ManifestRow* TreeManifest::find(std::string_view path) const {
  const auto found = std::ranges::partition_point(
      rows_, [&](const ManifestRow& row) { return precedes_in_tree(path_of(row), path); });
  return found != rows_.end() && path_of(*found) == path ? &*found : nullptr;
}

std::vector<const ManifestRow*> TreeManifest::children_of(const ManifestRow& directory) const {
  std::vector<const ManifestRow*> children;
  const size_t first = &directory - rows_.data() + 1;
  const size_t end = std::min<size_t>(first + directory.descendants, rows_.size());
  for (size_t at = first; at < end; at += rows_[at].descendants + 1) children.push_back(&rows_[at]);
  return children;
}

void TreeManifest::Builder::add(std::string_view path, ManifestRow row) {
  row.path_offset = static_cast<uint32_t>(paths_.size());
  row.path_size = static_cast<uint16_t>(path.size());
  rows_.push_back(row);
  paths_.append(path).push_back('\0');
}

Result<> TreeManifest::Builder::write(int fd, const JsonObject& facts) const {
  const ManifestHeader header{.rows = rows_.size(), .path_bytes = paths_.size()};
  TRY(write_all(fd, bytes_of(std::span(&header, 1))));
  TRY(write_all(fd, bytes_of(std::span(rows_))));
  TRY(write_all(fd, paths_));
  return write_all(fd, facts.str());
}

}  // namespace redoubt::workspace
