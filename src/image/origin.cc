#include "image/origin.h"

#include "base/crypto.h"

namespace redoubt::image {
namespace {

// In an image's directory, with a file for each origin so that none has to be rewritten.
constexpr const char* kOriginsName = "origins";
// In the order of ImageOrigin::Kind.
constexpr std::string_view kOriginWords[] = {"anonymous", "import", "login", "project"};

}  // namespace

Result<> add_origin(const Image& image, const ImageOrigin& origin) {
  const std::string text =
      concat(kOriginWords[static_cast<size_t>(origin.kind)], " ", origin.place);
  return TRY(image.lock.make_subdirectory(kOriginsName)).replace_durably(sha256_hex(text), text);
}

std::vector<ImageOrigin> origins_of(const Image& image) {
  std::vector<ImageOrigin> origins;
  const auto directory = image.lock.subdirectory(kOriginsName);
  if (!directory) return origins;
  for (const DirectoryEntry& entry : directory->entries().value_or(std::vector<DirectoryEntry>())) {
    const std::string text = directory->read(entry.name).value_or("");
    // A place that was cut short could be another project.
    if (sha256_hex(text) != entry.name) continue;
    const Halves words = cut(text, ' ');
    for (size_t i = 0; i < std::size(kOriginWords); ++i) {
      if (words.before == kOriginWords[i])
        origins.push_back({static_cast<ImageOrigin::Kind>(i), std::string(words.after)});
    }
  }
  return origins;
}

}  // namespace redoubt::image
