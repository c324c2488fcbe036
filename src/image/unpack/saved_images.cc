#include "image/unpack/saved_images.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/path.h"
#include "image/rooted_path.h"

namespace redoubt::image {
namespace {

constexpr const char* kDockerList = "manifest.json";
constexpr const char* kOciIndex = "index.json";

Result<JsonValue> read_list(const Directory& saved, const char* name) {
  return located(parse_document(TRY(read_in_root(saved, name, kMaxDocumentSize))), name);
}

bool is_from_docker(const Directory& saved) {
  const auto list = read_list(saved, kDockerList);
  return list && !list->items().empty() && !list->items()[0]["Config"].text().empty();
}

bool is_called(const Strings& names, const std::string& wanted) {
  const auto reference = ImageReference::parse(wanted);
  return std::ranges::any_of(names, [&](const std::string& name) {
    return name == wanted || (reference && ImageReference::parse(name) == *reference);
  });
}

// The entries of a list that make up the image that is meant: one, or one for each platform.
Result<std::vector<JsonValue>> choose(const JsonValue& list, Strings (*names_of)(const JsonValue&),
                                      const ImageJob& job, const std::string& pick) {
  std::vector<JsonValue> chosen;
  Strings offered;
  bool is_one_image = pick.empty() && !list.items().empty();
  for (const JsonValue& entry : list.items()) {
    const Strings names = names_of(entry);
    if (is_called(names, pick.empty() ? job.name.str() : pick)) chosen.push_back(entry);
    if (!names.empty() && offered.size() < 16) offered.push_back(names[0]);
    is_one_image = is_one_image && names == names_of(list.items()[0]);
  }
  if (!chosen.empty()) return chosen;
  if (is_one_image) return list.items();
  if (offered.empty()) return fail("it holds no image with a name");
  return fail(pick.empty() ? "it holds several images" : "it holds no image called " + pick,
              "add --pick with one of " + join(offered, ", "));
}

Strings docker_names(const JsonValue& entry) {
  Strings names = entry["RepoTags"].texts();
  if (names.empty()) names.push_back(base_name(entry["Config"].text()).substr(0, 12));
  return names;
}

Strings oci_names(const JsonValue& entry) {
  Strings names = {entry["annotations"]["io.containerd.image.name"].text(),
                   entry["annotations"]["org.opencontainers.image.ref.name"].text()};
  std::erase(names, "");
  return names;
}

Result<AddedImage> import_docker(const ImageJob& job, const ImageDraft& draft,
                                 const Directory& saved, const std::string& pick) {
  const JsonValue list = TRY(read_list(saved, kDockerList));
  JsonValue chosen;
  std::string config;
  for (const JsonValue& entry : TRY(choose(list, docker_names, job, pick))) {
    chosen = entry;
    config = TRY(read_in_root(saved, entry["Config"].text(), kMaxDocumentSize));
    if (TRY(ImageConfig::parse(config)).platform.serves(job.platform)) break;
  }
  // The file is named after its digest, which in turn vouches for the layers.
  const std::string file = base_name(chosen["Config"].text());
  const std::string named =
      concat(file.starts_with(kDigestPrefix) ? "" : kDigestPrefix, cut(file, '.').before);
  if (is_digest(named)) TRY(Descriptor{named}.expect(0, digest_of(config)));
  const Strings layers = chosen["Layers"].texts();
  return assemble_image(job, draft, config, layers.size(),
                        [&](size_t index) { return open_in_root(saved, layers[index]); });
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
  const JsonValue index = TRY(read_list(saved, kOciIndex));
  Strings entries;
  for (const JsonValue& entry : TRY(choose(index["manifests"], oci_names, job, pick)))
    entries.push_back(entry.str());
  const Manifest manifest = TRY(
      find_manifest(JsonObject().raw("manifests", json_array(entries)).str(), job.platform, read));
  return assemble_image(job, draft, TRY(read(manifest.config)), manifest.layers.size(),
                        [&](size_t layer) { return open_blob(saved, manifest.layers[layer]); });
}

}  // namespace

bool holds_saved_images(const Directory& directory) {
  // The root of a system may have files of these names too.
  if (directory.has("bin") || directory.has("usr") || directory.has("etc")) return false;
  return directory.has("oci-layout") || directory.has("repositories") ||
         directory.has(kDockerList) || directory.has(kOciIndex);
}

Result<AddedImage> import_saved_image(const ImageJob& job, const ImageDraft& draft,
                                      const Directory& saved, const std::string& pick) {
  // From version 25 on, Docker writes both, and its index may list platforms that it left out.
  if (is_from_docker(saved)) return import_docker(job, draft, saved, pick);
  if (saved.has(kOciIndex)) return import_oci(job, draft, saved, pick);
  if (saved.has(kDockerList)) TRY(read_list(saved, kDockerList));
  return fail("it has neither an OCI index nor a list of images as Docker 1.10 and later write it",
              "save it again with docker save, podman save or skopeo copy ... oci:DIRECTORY");
}

}  // namespace redoubt::image
