#pragma once

#include "image/store.h"
#include "image/unpack/manifest.h"
#include "image/unpack/progress.h"

namespace redoubt::image {

constexpr const char* kOciManifestType = "application/vnd.oci.image.manifest.v1+json";

struct Blob {
  Descriptor descriptor;
  Fd file;
  std::string layer_id;  // empty where it is no stored layer's
};

// A stored image in the form in which other tools take it. Its layers are in gzip, which all read.
struct OciImage {
  std::vector<Blob> layers;
  std::string config;
  std::string manifest;

  static Result<OciImage> of(const ImageStore& store, const Image& image, const Progress& progress);

  // As a tar archive that is both an OCI layout and what `docker save` writes.
  Result<> write_archive(int fd, const std::optional<ImageReference>& name,
                         const Progress& progress) const;
};

}  // namespace redoubt::image
