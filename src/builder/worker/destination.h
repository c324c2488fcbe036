#pragma once

#include <map>
#include <set>

#include "base/crypto.h"
#include "builder/worker/messages.h"
#include "image/layer_stack.h"
#include "image/unpack/archive_writer.h"

namespace redoubt::builder {

// The layer that a COPY makes, which has to fit the image beneath it. It applies --chown and
// --chmod. Paths are relative to the image's root.
class Destination {
 public:
  // `archive` is null where only the digest is wanted.
  static Result<std::unique_ptr<Destination>> open(const CopyJob& job, image::LayerStack base,
                                                   image::ArchiveWriter* archive);

  // Follows the image's links.
  Result<std::string> resolve(const std::string& path) const;
  bool is_directory(const std::string& path) const;

  // Makes what is missing of a resolved path.
  Result<> make_directories(const std::string& path);
  // Anything but a file. Its parent has been made.
  Result<> add(image::LayerEntry entry);
  // Files with the same `inode`, unless that is empty, become hard links.
  Result<> add_file(image::LayerEntry entry, int fd, const std::string& inode = {});
  Result<> add_text(image::LayerEntry entry, std::string_view text);
  Result<> add_member(image::LayerEntry entry, const image::FileContent& content);
  // The digest has an archive in place of its members, so a cached ADD need not unpack it.
  Result<> add_archive(int fd, const std::function<Result<>()>& add_members);

  timespec now() const { return {.tv_sec = job_.now_seconds}; }
  CopyReport finish() { return {.digest = digest_.finish_hex(), .entries = entries_}; }

 private:
  Destination(const CopyJob& job, image::LayerStack base, image::ArchiveWriter* archive)
      : job_(job), base_(std::move(base)), archive_(archive) {}
  bool writes() const { return archive_ != nullptr; }
  Result<> find_owner();
  Result<> admit(image::LayerEntry& entry);
  void count(const image::LayerEntry& entry);

  const CopyJob& job_;
  image::LayerStack base_;
  image::ArchiveWriter* archive_;
  std::optional<std::pair<uint32_t, uint32_t>> owner_;
  std::set<std::string> directories_;
  std::map<std::string, std::string> first_names_;
  Sha256 digest_;
  bool is_in_archive_ = false;
  uint64_t entries_ = 0;
};

}  // namespace redoubt::builder
