#include "builder/worker/destination.h"

#include "base/path.h"
#include "dockerfile/file_mode.h"
#include "image/rooted_path.h"
#include "image/unpack/budget.h"
#include "rootfs/image_accounts.h"

namespace redoubt::builder {

using image::LayerEntry;

Result<std::unique_ptr<Destination>> Destination::open(const CopyJob& job, image::LayerStack base,
                                                       image::ArchiveWriter* archive) {
  std::unique_ptr<Destination> destination(new Destination(job, std::move(base), archive));
  if (!job.copy.owner.empty()) TRY(destination->find_owner());
  return destination;
}

Result<> Destination::find_owner() {
  const auto read = [&](const char* path) {
    return image::read_in_root(base_, path, 2 * kMiB).value_or("");
  };
  const rootfs::ImageAccount account =
      TRY(rootfs::find_account(job_.copy.owner, read("/etc/passwd"), read("/etc/group")));
  // Unlike USER, --chown takes a lone number for the group too.
  owner_ = {account.uid, parse_unsigned(job_.copy.owner) ? account.uid : account.gid};
  return {};
}

Result<std::string> Destination::resolve(const std::string& path) const {
  return image::resolve_in_root(base_, path);
}

bool Destination::is_directory(const std::string& path) const {
  if (path.empty() || directories_.contains(path)) return true;
  const auto status = base_.status(path).value_or(std::nullopt);
  return status && S_ISDIR(status->st_mode);
}

Result<> Destination::make_directories(const std::string& path) {
  if (is_directory(path)) return {};
  if (base_.has(path)) return fail(concat("/", path, " is in the image, and is not a directory"));
  TRY(make_directories(parent_path(path)));
  LayerEntry entry{
      .kind = LayerEntry::Kind::kDirectory, .path = path, .mode = 0755, .modified = now()};
  if (owner_) std::tie(entry.uid, entry.gid) = *owner_;
  count(entry);
  return writes() ? archive_->add(entry) : Result<>();
}

void Destination::count(const LayerEntry& entry) {
  if (entry.kind == LayerEntry::Kind::kDirectory) directories_.insert(entry.path);
  ++entries_;
  if (is_in_archive_) return;
  digest_.add(concat(static_cast<int>(entry.kind), " ", entry.path, '\0', entry.target, '\0',
                     entry.mode, " ", entry.uid, " ", entry.gid, "\n"));
}

Result<> Destination::admit(LayerEntry& entry) {
  const bool is_a_directory = entry.kind == LayerEntry::Kind::kDirectory;
  if (base_name(entry.path).starts_with(".wh."))
    return fail(concat("a layer cannot have the name /", entry.path), "rename it, or ignore it");
  const bool replaces_anything =
      !job_.copy.sources.empty() && job_.copy.sources[0].kind == dockerfile::Source::Kind::kLink;
  if (!is_a_directory && !replaces_anything && is_directory(entry.path))
    return fail(concat("/", entry.path, " is a directory, which a file cannot replace"));
  if (owner_) std::tie(entry.uid, entry.gid) = *owner_;
  if (!job_.copy.mode.empty() && entry.kind != LayerEntry::Kind::kLink)
    entry.mode = dockerfile::changed_mode(job_.copy.mode, entry.mode, is_a_directory).value_or(0);
  count(entry);
  return {};
}

Result<> Destination::add(LayerEntry entry) {
  TRY(admit(entry));
  return writes() ? archive_->add(entry) : Result<>();
}

Result<> Destination::add_file(LayerEntry entry, int fd, const std::string& inode) {
  if (!inode.empty()) {
    const auto [first, is_new] = first_names_.try_emplace(inode, entry.path);
    if (!is_new && first->second != entry.path) {
      entry.kind = LayerEntry::Kind::kHardLink;
      entry.target = first->second;
      return add(std::move(entry));
    }
  }
  entry.size = static_cast<uint64_t>(TRY(file_status(fd)).st_size);
  if (entry.size > image::kDefaultImageBytes)
    return fail(concat("/", entry.path, " would be larger than an image may be"));
  TRY(admit(entry));
  digest_.add(TRY(sha256_of_file(fd)));
  return writes() ? archive_->add_file(entry, fd) : Result<>();
}

Result<> Destination::add_text(LayerEntry entry, std::string_view text) {
  TRY(admit(entry));
  digest_.add(sha256_hex(text));
  return writes() ? archive_->add(entry, text) : Result<>();
}

Result<> Destination::add_archive(int fd, const std::function<Result<>()>& add_members) {
  digest_.add(TRY(sha256_of_file(fd)));
  is_in_archive_ = true;
  if (writes()) TRY(add_members());
  is_in_archive_ = false;
  return {};
}

Result<> Destination::add_member(LayerEntry entry, const image::FileContent& content) {
  TRY(admit(entry));
  return archive_->add_pieces(entry, content);
}

}  // namespace redoubt::builder
