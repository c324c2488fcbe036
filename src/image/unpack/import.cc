#include "image/unpack/import.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "base/unicode.h"
#include "image/origin.h"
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

// Where an ordinary user has packed a tree, its top directory is theirs, and they stand for root.
OwnerList plain_owners(const OwnerList& listed, const std::string& wrapper) {
  const auto found = listed.find(wrapper);
  const Ownership top = found != listed.end() ? found->second : Ownership();
  OwnerList owners;
  for (const auto& [path, owner] : listed) {
    if (path == wrapper || (!wrapper.empty() && !is_within(path, wrapper))) continue;
    owners[wrapper.empty() ? path : relative_path(path, wrapper)] = {
        owner.uid == top.uid ? 0 : owner.uid, owner.gid == top.gid ? 0 : owner.gid, owner.mode};
  }
  return owners;
}

Result<AddedImage> import_archive(const ImageJob& job, const ImageDraft& draft, int fd,
                                  const std::string& pick) {
  // What kind it is may show only at its end, and a pipe cannot be read twice.
  const Directory& own = draft.directory();
  const Directory unpacked = TRY(own.make_subdirectory(kUnpackedName));
  const Extracted extracted = TRY(extract_archive(
      {.tree = unpacked, .most_bytes = job.most_bytes, .progress = job.progress}, fd, "reading"));
  const std::string wrapper = TRY(wrapper_in(unpacked));
  const std::string top = join_path(kUnpackedName, wrapper);
  const Directory content(TRY(own.open_file(top, O_RDONLY | O_DIRECTORY)), "");
  if (contains_saved_images(content)) return import_saved_image(job, draft, content, pick);
  return finish_plain_image(job, draft, top, digest_of_tree("archive", extracted.digest),
                            plain_owners(extracted.marks.owners, wrapper));
}

Result<AddedImage> import_directory(const ImageJob& job, const ImageDraft& draft,
                                    const Directory& source, const std::string& pick) {
  if (contains_saved_images(source)) return import_saved_image(job, draft, source, pick);
  if (is_within(job.store.directory().path(), TRY(real_path(source.path())))) {
    return fail_input("it holds redoubt's own state", "name a directory with only the image in it");
  }
  const Directory tree = TRY(draft.directory().make_subdirectory(kUnpackedName));
  auto extracted = extract_directory(
      {.tree = tree, .most_bytes = job.most_bytes, .progress = job.progress}, source);
  if (!extracted && extracted.error().errno_value == EACCES) {
    extracted.error().fix = concat("sudo tar -c --one-file-system -C ", shell_word(source.path()),
                                   " . | redoubt image import - ", job.name.str());
  }
  if (!extracted) return Failure(extracted.error());
  return finish_plain_image(job, draft, kUnpackedName,
                            digest_of_tree("directory", extracted->digest),
                            extracted->marks.owners);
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
  const bool is_tree = S_ISDIR(TRY(file_status(opened.get())).st_mode);
  AddedImage added =
      TRY(is_tree ? import_directory(job, draft, Directory(std::move(opened), source), pick)
                  : import_archive(job, draft, opened.get(), pick));
  TRY(add_origin(TRY(job.store.find_digest(added.record.digest)), {ImageOrigin::Kind::kImport}));
  return added;
}

}  // namespace redoubt::image
