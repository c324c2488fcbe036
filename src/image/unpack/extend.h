#pragma once

#include "image/unpack/assemble.h"

// Making an image from another. The job's name is not used: see ImageStore::add_name and remember.
namespace redoubt::image {

// An image's whole configuration. One that was imported as a plain tree has a bare one.
Result<ImageConfig> config_of(const Image& image);

// A file without a name, on the store's filesystem, for an archive.
Result<Fd> make_archive_file(const ImageStore& store);

struct Extension {
  const Image* base = nullptr;  // null: an empty image
  // A tar archive, compressed or not, in a regular file: a new layer. -1: none. As in any layer,
  // links on the way to an entry are followed, and missing directories are made.
  int archive = -1;
  // Its `layer_digests` are set from the layers, and its `history` gets one more step.
  ImageConfig config;
  std::string created_by;
  // How many of the base's layers are kept. With fewer than all, the archive stands for the rest.
  size_t base_layers = SIZE_MAX;
  bool uses_host_system = false;  // see ImageRecord; with a base, that decides
};

// The image has no name, and so lasts only while it is open, unless it is given one.
Result<Image> extend_image(const ImageJob& job, const Extension& extension);

}  // namespace redoubt::image
