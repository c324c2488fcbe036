#include "image/unpack/oci_image.h"

#include <set>

#include "base/crypto.h"
#include "image/unpack/archive_writer.h"
#include "image/unpack/blob_file.h"
#include "image/unpack/extend.h"
#include "image/unpack/image_lists.h"
#include "image/unpack/unpacker.h"

namespace redoubt::image {
namespace {

JsonObject descriptor_json(std::string_view type, const Descriptor& descriptor) {
  JsonObject json;
  json.text("mediaType", type).text("digest", descriptor.digest);
  return json.number("size", static_cast<int64_t>(descriptor.size));
}

Descriptor descriptor_of(const std::string& document) {
  return {digest_of(document), document.size()};
}

std::string blob_path(const std::string& digest) {
  return "blobs/" + replace_all(digest, ":", "/");
}

// Gives the digest of the tar that `source` writes.
Result<std::string> add_gzip_layer(OciImage& image, const ImageStore& store,
                                   const BlobSource& source) {
  Blob blob{.file = TRY(make_archive_file(store))};
  Sha256 sum;
  blob.descriptor = TRY(write_blob(blob.file.get(), Compression::kGzip, [&](const ByteSink& sink) {
    return source([&](std::string_view bytes) {
      sum.add(bytes);
      return sink(bytes);
    });
  }));
  image.layers.push_back(std::move(blob));
  return concat(kDigestPrefix, sum.finish_hex());
}

Result<std::string> add_packed_tree(OciImage& image, const ImageStore& store,
                                    const LayerStack& tree, const Progress& progress) {
  return add_gzip_layer(image, store, [&](const ByteSink& sink) -> Result<> {
    uint64_t done = 0;
    const auto writer = TRY(ArchiveWriter::open([&](std::string_view bytes) -> Result<> {
      TRY(progress("packing", done += bytes.size(), 0));
      return sink(bytes);
    }));
    TRY(add_tree(*writer, tree));
    return writer->finish();
  });
}

// Gives the layer's diff id.
Result<std::string> add_stored_layer(OciImage& image, const ImageStore& store,
                                     const std::string& id, const Progress& progress) {
  const StoredLayer layer = TRY(store.find_layer(id));
  const LayerRecord& record = layer.record;
  if (record.blob_digest.empty())
    return add_packed_tree(image, store, TRY(open_stack(store.directory(), {id})), progress);
  const Descriptor stored{record.blob_digest, record.blob_bytes};
  Fd file = TRY(layer.directory.open_regular(kBlobName));
  if (!is_blob_disputed(layer.directory) && TRY(is_gzip_file(file.get()))) {
    const auto size = static_cast<uint64_t>(TRY(file_status(file.get())).st_size);
    TRY(stored.expect(size, concat(kDigestPrefix, TRY(sha256_of_file(file.get())))));
    image.layers.push_back({stored, std::move(file), id});
    return record.diff_id;
  }
  std::string digest = TRY(add_gzip_layer(image, store, [&](const ByteSink& sink) {
    return decompress_archive(file.get(), sink, progress,
                              concat("compressing layer ", image.layers.size() + 1));
  }));
  TRY(Descriptor{record.diff_id}.expect(0, digest));
  return digest;
}

std::string manifest_of(const OciImage& image) {
  Strings layers;
  for (const Blob& layer : image.layers)
    layers.push_back(
        descriptor_json("application/vnd.oci.image.layer.v1.tar+gzip", layer.descriptor).str());
  JsonObject json;
  json.number("schemaVersion", 2).text("mediaType", kOciManifestType);
  json.raw("config",
           descriptor_json("application/vnd.oci.image.config.v1+json", descriptor_of(image.config))
               .str());
  return json.raw("layers", json_array(layers)).str();
}

std::string index_of(const OciImage& image, const std::string& name) {
  JsonObject entry = descriptor_json(kOciManifestType, descriptor_of(image.manifest));
  if (!name.empty()) {
    entry.raw("annotations", JsonObject()
                                 .text("io.containerd.image.name", name)
                                 .text("org.opencontainers.image.ref.name", name)
                                 .str());
  }
  JsonObject json;
  json.number("schemaVersion", 2).text("mediaType", "application/vnd.oci.image.index.v1+json");
  return json.raw("manifests", json_array({entry.str()})).str();
}

std::string docker_list_of(const OciImage& image, const std::string& name) {
  Strings layers;
  for (const Blob& layer : image.layers) layers.push_back(blob_path(layer.descriptor.digest));
  JsonObject json;
  json.text("Config", blob_path(digest_of(image.config)));
  json.texts("RepoTags", name.empty() ? Strings() : Strings{name}).texts("Layers", layers);
  return json_array({json.str()});
}

}  // namespace

Result<OciImage> OciImage::of(const ImageStore& store, const Image& image,
                              const Progress& progress) {
  if (image.record.uses_host_system) {
    return fail("it is a snapshot over this machine's own system, and has none of its own",
                "to take one elsewhere, start the sandbox with --image");
  }
  OciImage made;
  Strings diff_ids;
  if (image.record.layers.empty())
    diff_ids.push_back(TRY(add_packed_tree(made, store, image.root, progress)));
  for (const std::string& id : image.record.layers)
    diff_ids.push_back(TRY(add_stored_layer(made, store, id, progress)));
  // A tree without a blob gets its digest only now. Otherwise the image keeps its id.
  ImageConfig config = TRY(config_of(image));
  const bool is_as_stored = std::exchange(config.layer_digests, diff_ids) == diff_ids;
  if (image.record.layers.empty()) config.history.clear();
  made.config = is_as_stored ? TRY(image.lock.read(kConfigName)) : config.to_json();
  made.manifest = manifest_of(made);
  return made;
}

Result<> OciImage::write_archive(int fd, const std::optional<ImageReference>& name,
                                 const Progress& progress) const {
  uint64_t total = 0;
  for (const Blob& layer : layers) total += layer.descriptor.size;
  uint64_t done = 0;
  const auto writer = TRY(ArchiveWriter::open([&](std::string_view bytes) -> Result<> {
    TRY(write_all(fd, bytes));
    return progress("writing", std::min(done += bytes.size(), total), total);
  }));
  const auto file = [](std::string path, uint64_t size = 0) {
    return LayerEntry{
        .kind = LayerEntry::Kind::kFile, .path = std::move(path), .mode = 0644, .size = size};
  };
  const std::string whole_name = name && !name->tag.empty()
                                     ? concat(name->registry, "/", name->repository, ":", name->tag)
                                     : "";
  TRY(writer->add(file("oci-layout"), R"({"imageLayoutVersion":"1.0.0"})"));
  TRY(writer->add(file(kOciIndex), index_of(*this, whole_name)));
  TRY(writer->add(file(kDockerList), docker_list_of(*this, whole_name)));
  for (const char* path : {"blobs", "blobs/sha256"})
    TRY(writer->add({.kind = LayerEntry::Kind::kDirectory, .path = path, .mode = 0755}));
  for (const std::string* document : {&manifest, &config})
    TRY(writer->add(file(blob_path(digest_of(*document))), *document));
  std::set<std::string> written;
  for (const auto& [descriptor, content, id] : layers) {
    if (written.insert(descriptor.digest).second)
      TRY(writer->add_file(file(blob_path(descriptor.digest), descriptor.size), content.get()));
  }
  return writer->finish();
}

}  // namespace redoubt::image
