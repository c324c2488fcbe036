#include "image/unpack/assemble.h"

#include <dirent.h>

#include <set>

#include "base/clock.h"
#include "image/rooted_path.h"
#include "image/unpack/documents.h"
#include "image/unpack/unpacker.h"

namespace redoubt::image {
namespace {

// Gives the tree's size on the disk. Only a subverted extractor makes a tree that this refuses.
Result<uint64_t> check_and_measure(const Directory& tree, size_t depth, std::set<ino_t>& linked) {
  uint64_t bytes = 0;
  for (const DirectoryEntry& entry : TRY(tree.entries())) {
    const FileStatus status = TRY(tree.status(entry.name)).value_or(FileStatus{});
    const bool is_plain_file = entry.type == DT_REG && (status.st_mode & (S_ISUID | S_ISGID)) == 0;
    const bool is_allowed = is_plain_file || entry.type == DT_DIR || entry.type == DT_LNK;
    if (depth >= 2 * kMaxImageDepth || !is_allowed)
      return fail("the extractor wrote what no image may have", "report this as a bug");
    if (status.st_nlink == 1 || linked.insert(status.st_ino).second)
      bytes += status.st_blocks * 512;
    if (entry.type == DT_DIR)
      bytes += TRY(check_and_measure(TRY(tree.subdirectory(entry.name)), depth + 1, linked));
  }
  return bytes;
}

Result<> unpack_layers(const ImageJob& job, const ImageDraft& draft, const Strings& digests,
                       const LayerOpener& open_layer) {
  const Directory root = TRY(draft.directory().make_subdirectory(ImageDraft::kRootName));
  Unpacker unpacker = TRY(Unpacker::start(root, job.most_bytes, job.progress));
  for (size_t i = 0; i < digests.size(); ++i) {
    const std::string layer = concat("layer ", i + 1, " of ", digests.size());
    const Fd file = TRY(located(open_layer(i), layer));
    const std::string digest =
        TRY(located(unpacker.add_archive(file.get(), "unpacking " + layer), layer));
    // Without this, one image could take the id of another, and so its place in the store.
    TRY(located(Descriptor{digests[i]}.expect(0, digest), layer));
  }
  return {};
}

}  // namespace

Result<AddedImage> assemble_image(const ImageJob& job, const ImageDraft& draft,
                                  const std::string& config, size_t layer_count,
                                  const LayerOpener& open_layer) {
  const ImageConfig parsed = TRY(read_config(config));
  if (!parsed.platform.serves(job.platform)) {
    return fail(concat("it is for ", parsed.platform.str(), ", not for ", job.platform.str()),
                "to take it all the same, add --platform " + parsed.platform.str());
  }
  if (parsed.layer_digests.size() != layer_count)
    return fail("its manifest and its configuration disagree on the number of layers");
  if (const auto stored = job.store.find_digest(digest_of(config))) {
    TRY(job.store.add_name(*stored, job.name));
    return AddedImage{stored->record, true};
  }

  TRY(unpack_layers(job, draft, parsed.layer_digests, open_layer));
  return finish_image(job, draft,
                      {.digest = digest_of(config),
                       .platform = parsed.platform.str(),
                       .environment = parsed.environment,
                       .working_directory = parsed.working_directory});
}

Result<AddedImage> finish_image(const ImageJob& job, const ImageDraft& draft, ImageRecord record) {
  const Directory root = TRY(draft.directory().subdirectory(ImageDraft::kRootName));
  if (TRY(root.entries()).empty()) return fail("it has no files in it");
  TRY(check(fchmod(root.fd(), 0755), "cannot set a mode"));
  std::set<ino_t> linked;
  record.bytes = TRY(check_and_measure(root, 0, linked));
  record.added_ns = wall_clock_ns();
  const bool was_there = job.store.find_digest(record.digest).has_value();
  TRY(job.progress("storing", record.bytes, 0));
  TRY(job.store.commit(draft, record, job.name));
  return AddedImage{std::move(record), was_there};
}

}  // namespace redoubt::image
