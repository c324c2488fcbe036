#include "image/unpack/saved_images.h"

#include "base/crypto.h"
#include "base/path.h"
#include "image/rooted_path.h"
#include "image/unpack/documents.h"

namespace redoubt::image {
namespace {

Result<AddedImage> import_docker(const ImageJob& job, const ImageDraft& draft,
                                 const Directory& saved, const std::string& pick) {
  const std::string list = TRY(read_in_root(saved, kDockerList, kMaxDocumentSize));
  DockerImage chosen;
  std::string config;
  for (const DockerImage& image : TRY(read_docker_list(list, {job.name.str(), pick}))) {
    chosen = image;
    config = TRY(read_in_root(saved, image.config, kMaxDocumentSize));
    if (TRY(read_config(config)).platform.serves(job.platform)) break;
  }
  // The file is named after its digest, which in turn vouches for the layers.
  const std::string file = base_name(chosen.config);
  const std::string named =
      concat(file.starts_with(kDigestPrefix) ? "" : kDigestPrefix, cut(file, '.').before);
  if (is_digest(named)) TRY(Descriptor{named}.expect(0, digest_of(config)));
  std::vector<Descriptor> blobs;
  for (const std::string& path : chosen.layers) {
    const bool is_by_digest = parent_path(path) == "blobs/sha256";
    blobs.push_back({is_by_digest ? concat(kDigestPrefix, base_name(path)) : ""});
  }
  return assemble_image(job, draft, config, blobs,
                        [&](size_t index) { return open_in_root(saved, chosen.layers[index]); });
}

Result<Fd> open_blob(const Directory& saved, const Descriptor& blob) {
  Fd file = TRY(or_fix(open_in_root(saved, "blobs/" + replace_all(blob.digest, ":", "/")),
                       "save the image again, with all of its parts for this platform"));
  TRY(blob.expect(TRY(file_status(file.get())).st_size,
                  concat(kDigestPrefix, TRY(sha256_of_file(file.get())))));
  return file;
}

Result<AddedImage> import_oci(const ImageJob& job, const ImageDraft& draft, const Directory& saved,
                              const std::string& pick) {
  const DocumentReader read = [&](const Descriptor& blob) -> Result<std::string> {
    return located(read_all(TRY(open_blob(saved, blob)).get(), kMaxDocumentSize), blob.digest);
  };
  const std::string index = TRY(read_in_root(saved, kOciIndex, kMaxDocumentSize));
  const Manifest manifest =
      TRY(find_manifest(TRY(read_oci_index(index, {job.name.str(), pick})), job.platform, read));
  return assemble_image(job, draft, TRY(read(manifest.config)), manifest.layers,
                        [&](size_t layer) { return open_blob(saved, manifest.layers[layer]); });
}

}  // namespace

bool contains_saved_images(const Directory& directory) {
  // The root of a system may have files of these names too.
  if (directory.has("bin") || directory.has("usr") || directory.has("etc")) return false;
  return directory.has("oci-layout") || directory.has("repositories") ||
         directory.has(kDockerList) || directory.has(kOciIndex);
}

Result<AddedImage> import_saved_image(const ImageJob& job, const ImageDraft& draft,
                                      const Directory& saved, const std::string& pick) {
  // From version 25 on, Docker writes both, and its index may list platforms that it left out.
  const Result<bool> is_from_docker =
      read_in_root(saved, kDockerList, kMaxDocumentSize).and_then(read_is_docker_list);
  if (is_from_docker.value_or(false)) return import_docker(job, draft, saved, pick);
  if (saved.has(kOciIndex)) return import_oci(job, draft, saved, pick);
  if (saved.has(kDockerList)) TRY(is_from_docker);
  return fail("it has neither an OCI index nor a list of images as Docker 1.10 and later write it",
              "save it again with docker save, podman save or skopeo copy ... oci:DIRECTORY");
}

}  // namespace redoubt::image
