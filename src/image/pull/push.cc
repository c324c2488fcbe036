#include "image/pull/push.h"

#include "image/unpack/oci_image.h"

namespace redoubt::image {
namespace {

// By layer, another repository of the same registry from which it was pulled.
Result<std::map<std::string, std::string>> find_mount_sources(const ImageJob& job) {
  std::map<std::string, std::string> sources;
  for (const ImageStore::Listed& other : TRY(job.store.list()).images) {
    for (const std::string& text : other.names) {
      const ImageReference name = ImageReference::parse(text).value_or(ImageReference());
      if (name.registry != job.name.registry || name.repository == job.name.repository) continue;
      // The list has the latest first, and the earliest is the likeliest to be a base image.
      for (const std::string& id : other.record.layers) sources[id] = name.repository;
    }
  }
  return sources;
}

}  // namespace

Result<PushedImage> push_image(const ImageJob& job, const Image& image,
                               const RegistryAccess& access) {
  const OciImage parts = TRY(OciImage::of(job.store, image, job.progress));
  std::map<std::string, std::string> sources = TRY(find_mount_sources(job));
  std::string step = "asking " + job.name.registry;
  uint64_t done = 0;
  uint64_t total = 0;
  const auto report = [&] { return job.progress(step, done, total); };
  const auto client = TRY(curl::HttpClient::open({.ca_file = access.ca_file, .on_wait = report}));
  RemoteRepository repository(*client, job.name, access, RemoteRepository::Purpose::kPush);

  PushedImage pushed{.digest = digest_of(parts.manifest), .layers = parts.layers.size()};
  size_t number = 0;
  for (const Blob& layer : parts.layers) {
    step = concat("sending layer ", ++number, " of ", pushed.layers);
    done = 0;
    total = layer.descriptor.size;
    const curl::HttpUpload upload{layer.file.get(), total, &done};
    if (TRY(repository.put_blob(layer.descriptor, upload, sources[layer.layer_id])))
      ++pushed.layers_sent;
  }
  const Fd config = TRY(memory_file(parts.config));
  TRY(repository.put_blob({digest_of(parts.config), parts.config.size()},
                          {config.get(), parts.config.size()}, ""));
  TRY(repository.put_manifest(parts.manifest, kOciManifestType));
  return pushed;
}

}  // namespace redoubt::image
