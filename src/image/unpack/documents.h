#pragma once

#include "image/unpack/image_lists.h"
#include "image/unpack/manifest.h"

// The parsers of manifest.h and image_lists.h, run in a worker. Each document has a new one, so
// that no document can change what another is taken to say.
namespace redoubt::image {

// The manifest for a platform, as follow_indexes finds it.
Result<Manifest> find_manifest(std::string document, const Platform& wanted,
                               const DocumentReader& read);

Result<ImageConfig> read_config(const std::string& document);
// Of a stored image, which may have no layers yet.
Result<ImageConfig> read_own_config(const std::string& document);

Result<bool> read_is_docker_list(const std::string& document);
Result<std::vector<DockerImage>> read_docker_list(const std::string& document,
                                                  const WantedImage& wanted);
Result<std::string> read_oci_index(const std::string& document, const WantedImage& wanted);

}  // namespace redoubt::image
