#include "image/unpack/import.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "base/unicode.h"
#include "image/unpack/saved_images.h"
#include "image/unpack/unpacker.h"

namespace redoubt::image {
namespace {

constexpr const char* kUnpackedName = "unpacked";

// `tar cf x.tar rootfs` puts all in one directory. Gives its name, or nothing.
Result<std::string> wrapper_in(const Directory& tree) {
  const std::vector<DirectoryEntry> entries = TRY(tree.entries());
  if (entries.size() != 1 || entries[0].type != DT_DIR || entries[0].name == "usr")
    return std::string();
  const Directory inner = TRY(tree.subdirectory(entries[0].name));
  const bool is_wrapped = inner.has("bin") || inner.has("usr") || inner.has("oci-layout");
  return is_wrapped ? entries[0].name : "";
}

// No configuration has this digest, since the text is not JSON.
std::string digest_of_tree(std::string_view kind, const std::string& content) {
  return digest_of(concat(kind, " ", content));
}

Result<AddedImage> import_archive(const ImageJob& job, const ImageDraft& draft, int fd,
                                  const std::string& pick) {
  // What kind it is may show only at its end, and a pipe cannot be read twice.
  const Directory& own = draft.directory();
  const Directory unpacked = TRY(own.make_subdirectory(kUnpackedName));
  const std::string digest =
      TRY(TRY(Unpacker::start(unpacked, job.most_bytes, job.progress)).add_archive(fd, "reading"));
  const std::string top = join_path(kUnpackedName, TRY(wrapper_in(unpacked)));
  const Directory content(TRY(own.open_file(top, O_RDONLY | O_DIRECTORY)), "");
  if (contains_saved_images(content)) return import_saved_image(job, draft, content, pick);
  TRY(own.move(top, own, ImageDraft::kRootName));
  return finish_image(job, draft, {.digest = digest_of_tree("archive", digest)});
}

Result<AddedImage> import_directory(const ImageJob& job, const ImageDraft& draft,
                                    const Directory& source, const std::string& pick) {
  if (contains_saved_images(source)) return import_saved_image(job, draft, source, pick);
  if (is_within(job.store.directory().path(), TRY(real_path(source.path())))) {
    return fail_input("it holds redoubt's own state", "name a directory with only the image in it");
  }
  const Directory root = TRY(draft.directory().make_subdirectory(ImageDraft::kRootName));
  auto digest = TRY(Unpacker::start(root, job.most_bytes, job.progress)).add_directory(source);
  if (!digest && digest.error().errno_value == EACCES) {
    digest.error().fix = concat("sudo tar -c --one-file-system -C ", shell_word(source.path()),
                                " . | redoubt image import - ", job.name.str());
  }
  return finish_image(job, draft, {.digest = digest_of_tree("directory", TRY(digest))});
}

}  // namespace

Result<AddedImage> import_image(const ImageJob& job, const std::string& source,
                                const std::string& pick) {
  Fd opened = TRY(as_bad_input(
      or_fix(source == "-" ? duplicate(STDIN_FILENO) : open_file(source, O_RDONLY | O_NOCTTY),
             "name an archive or a directory; from a registry, use redoubt image pull")));
  if (isatty(opened.get()) == 1)
    return fail_input("it is a terminal", "pipe an archive in, or name a file");
  const ImageDraft draft = TRY(job.store.begin());
  if (!S_ISDIR(TRY(file_status(opened.get())).st_mode))
    return import_archive(job, draft, opened.get(), pick);
  return import_directory(job, draft, Directory(std::move(opened), source), pick);
}

}  // namespace redoubt::image
