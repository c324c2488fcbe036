#include "image/unpack/assemble.h"

#include <dirent.h>

#include <set>

#include "base/clock.h"
#include "image/unpack/unpack.h"

namespace redoubt::image {
namespace {

Result<uint64_t> measure(const Directory& tree, std::set<ino_t>& linked) {
  uint64_t bytes = 0;
  for (const DirectoryEntry& entry : TRY(tree.entries())) {
    const FileStatus status = TRY(tree.status(entry.name)).value_or(FileStatus{});
    if (status.st_nlink == 1 || linked.insert(status.st_ino).second)
      bytes += status.st_blocks * 512;
    if (entry.type == DT_DIR) bytes += TRY(measure(TRY(tree.subdirectory(entry.name)), linked));
  }
  return bytes;
}

}  // namespace

Result<std::string> unpack_file(const ImageJob& job, int fd, const Directory& root,
                                UnpackBudget& budget, const std::string& step) {
  const FileStatus status = TRY(file_status(fd));
  const uint64_t total = S_ISREG(status.st_mode) ? status.st_size : 0;
  uint64_t done = 0;
  const auto report = [&] { return job.progress(step, done, total); };
  const auto on_read = [&](std::string_view piece) {
    done += piece.size();
    return report();
  };
  TRY(job.before_unpacking());
  return unpack_archive(read_pieces(fd, on_read), root, budget, report);
}

Result<AddedImage> assemble_image(const ImageJob& job, const ImageDraft& draft,
                                  std::string_view config, size_t layer_count,
                                  const LayerOpener& open_layer) {
  const ImageConfig parsed = TRY(ImageConfig::parse(config));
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

  const Directory root = TRY(draft.directory().make_subdirectory(ImageDraft::kRootName));
  UnpackBudget budget(job.most_bytes, root);
  for (size_t i = 0; i < layer_count; ++i) {
    const std::string layer = concat("layer ", i + 1, " of ", layer_count);
    const Fd file = TRY(located(open_layer(i), layer));
    const std::string digest =
        TRY(located(unpack_file(job, file.get(), root, budget, "unpacking " + layer), layer));
    // Without this, one image could take the id of another, and so its place in the store.
    TRY(located(Descriptor{parsed.layer_digests[i]}.expect(0, digest), layer));
  }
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
  record.bytes = TRY(measure(root, linked));
  record.added_ns = wall_clock_ns();
  const bool was_there = job.store.find_digest(record.digest).has_value();
  TRY(job.progress("storing", record.bytes, 0));
  TRY(job.store.commit(draft, record, job.name));
  return AddedImage{std::move(record), was_there};
}

}  // namespace redoubt::image
