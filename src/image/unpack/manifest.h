#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/json.h"

// The JSON documents that describe an image, in OCI's form and in Docker's. They are hostile.
namespace redoubt::image {

constexpr size_t kMaxDocumentSize = 4 * kMiB;
constexpr size_t kMaxImageLayers = 256;

struct Platform {
  std::string system;
  std::string architecture;
  std::string variant;

  static Platform native();
  // OS/ARCHITECTURE[/VARIANT], or the architecture alone.
  static Result<Platform> parse(std::string_view text);
  static Platform from_json(const JsonValue& json);
  std::string str() const;
  // What either of the two leaves out counts as the same.
  bool serves(const Platform& wanted) const;
};

// One document's word for another, or for a layer.
struct Descriptor {
  std::string digest;
  uint64_t size = 0;

  static Result<Descriptor> from_json(const JsonValue& json);
  // Whether these are the size and digest that it promised.
  Result<> expect(uint64_t found_size, std::string_view found_digest) const;
};

struct Manifest {
  Descriptor config;
  std::vector<Descriptor> layers;
};

// Gives a document's text, which has been checked against the descriptor.
using DocumentReader = std::function<Result<std::string>(const Descriptor&)>;
// From a manifest, or through indexes to the manifest for a platform.
Result<Manifest> find_manifest(std::string document, const Platform& wanted,
                               const DocumentReader& read);

struct ImageConfig {
  Platform platform;
  Strings environment;  // NAME=VALUE
  std::string working_directory;
  Strings layer_digests;  // of each tar archive, once decompressed

  static Result<ImageConfig> parse(std::string_view document);
};

// As JsonValue::parse, for a file that somebody may have edited.
Result<JsonValue> parse_document(std::string_view text);
std::string digest_of(std::string_view bytes);

}  // namespace redoubt::image
