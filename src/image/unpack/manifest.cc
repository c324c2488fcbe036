#include "image/unpack/manifest.h"

#include <sys/utsname.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/path.h"
#include "image/reference.h"

namespace redoubt::image {
namespace {

constexpr int kMaxIndexDepth = 4;

std::string oci_architecture(const std::string& name) {
  if (name == "x86_64") return "amd64";
  return name == "aarch64" ? "arm64" : name;
}

// What a platform that names no variant stands for.
bool is_baseline(const Platform& platform) {
  return platform.variant.empty() || platform.variant == "v1" ||
         (platform.architecture == "arm64" && platform.variant == "v8");
}

Result<Descriptor> choose_entry(const JsonValue& entries, const Platform& wanted) {
  const JsonValue* fallback = nullptr;
  Strings offered;
  for (const JsonValue& entry : entries.items()) {
    const Platform platform = Platform::from_json(entry["platform"]);
    if (!platform.serves(wanted)) {
      // Build attestations are listed as "unknown".
      if (platform.system != "unknown" && offered.size() < 16) offered.push_back(platform.str());
      continue;
    }
    const bool is_exact =
        wanted.variant.empty() ? is_baseline(platform) : platform.variant == wanted.variant;
    if (is_exact && !platform.architecture.empty()) return Descriptor::from_json(entry);
    if (fallback == nullptr) fallback = &entry;
  }
  if (fallback != nullptr) return Descriptor::from_json(*fallback);
  if (offered.empty()) return fail("its index lists no image");
  return fail(concat("it has no image for ", wanted.str(), ", only for ", join(offered, ", ")),
              "choose one of those with --platform");
}

Result<Manifest> read_manifest(const JsonValue& json) {
  if (json["schemaVersion"].number() == 1) {
    return fail("its manifest is in Docker's first format, which has no digests of its content",
                "push it again with a current tool");
  }
  if (json["layers"].items().empty()) return fail("its manifest lists no layers");
  Manifest manifest{.config = TRY(Descriptor::from_json(json["config"]))};
  for (const JsonValue& layer : json["layers"].items()) {
    const std::string& type = layer["mediaType"].text();
    if (!type.empty() && (!has_text(type, "tar") || has_text(type, "encrypted")))
      return fail(concat("it has a layer of the type ", type, ", which is not a tar archive"));
    manifest.layers.push_back(TRY(Descriptor::from_json(layer)));
  }
  return manifest;
}

}  // namespace

Platform Platform::native() {
  utsname names{};
  uname(&names);
  return {.system = "linux", .architecture = oci_architecture(names.machine)};
}

Result<Platform> Platform::parse(std::string_view text) {
  Strings parts = split(lower_case(text), '/');
  if (parts.size() == 1 && parts[0] != "linux") parts.insert(parts.begin(), "linux");
  if (parts.size() < 2 || parts.size() > 3 || parts[0] != "linux") {
    return fail_input(concat("'", text, "' is not a platform of Linux"),
                      "write linux/ARCHITECTURE[/VARIANT], as in linux/arm64");
  }
  parts.resize(3);
  return Platform{parts[0], oci_architecture(parts[1]), parts[2]};
}

Platform Platform::from_json(const JsonValue& json) {
  return {json["os"].text(), oci_architecture(json["architecture"].text()), json["variant"].text()};
}

std::string Platform::str() const {
  return join_path(join_path(system, architecture), variant);
}

bool Platform::serves(const Platform& wanted) const {
  const auto fits = [](const std::string& left, const std::string& right) {
    return left.empty() || right.empty() || left == right;
  };
  return fits(system, wanted.system) && fits(architecture, wanted.architecture) &&
         fits(variant, wanted.variant);
}

Result<Descriptor> Descriptor::from_json(const JsonValue& json) {
  Descriptor descriptor{json["digest"].text(),
                        static_cast<uint64_t>(std::max<int64_t>(json["size"].number(), 0))};
  TRY(descriptor.validate());
  return descriptor;
}

Result<> Descriptor::validate() const {
  if (!is_digest(digest))
    return fail(concat("it names a part by '", digest.substr(0, 80), "', which is not a SHA-256"));
  if (size == 0) return fail(concat("it gives no size for ", digest));
  return {};
}

Result<> Descriptor::expect(uint64_t found_size, std::string_view found_digest) const {
  if (found_size == size && found_digest == digest) return {};
  return fail(concat("the content of ", digest, " does not match its ",
                     found_digest == digest ? "size" : "digest"),
              "it is damaged or has been tampered with: get the image again");
}

Result<ManifestOrIndex> parse_manifest(std::string_view document, const Platform& wanted) {
  const JsonValue json = TRY(located(parse_document(document), "its manifest"));
  if (json["manifests"].type() != JsonValue::Type::kArray)
    return ManifestOrIndex{.manifest = TRY(read_manifest(json))};
  return ManifestOrIndex{.is_index = true, .chosen = TRY(choose_entry(json["manifests"], wanted))};
}

// Digests become parts of URLs and paths, so those that the parser gives are checked again.
Result<Manifest> follow_indexes(std::string document, const ManifestParser& parse,
                                const DocumentReader& read) {
  for (int depth = 0; depth <= kMaxIndexDepth; ++depth) {
    ManifestOrIndex found = TRY(parse(document));
    if (!found.is_index) {
      TRY(found.manifest.config.validate());
      for (const Descriptor& layer : found.manifest.layers) TRY(layer.validate());
      return std::move(found.manifest);
    }
    TRY(found.chosen.validate());
    document = TRY(read(found.chosen));
  }
  return fail(concat("its indexes are nested more than ", kMaxIndexDepth, " deep"));
}

Result<JsonValue> parse_document(std::string_view text) {
  return JsonValue::parse(TRY(decode_text(text)));
}

std::string digest_of(std::string_view bytes) {
  return concat(kDigestPrefix, sha256_hex(bytes));
}

}  // namespace redoubt::image
