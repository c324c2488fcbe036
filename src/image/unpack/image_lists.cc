#include "image/unpack/image_lists.h"

#include <algorithm>

#include "base/path.h"
#include "image/reference.h"
#include "image/unpack/manifest.h"

namespace redoubt::image {
namespace {

bool is_called(const Strings& names, const std::string& wanted) {
  const auto reference = ImageReference::parse(wanted);
  return std::ranges::any_of(names, [&](const std::string& name) {
    return name == wanted || (reference && ImageReference::parse(name) == *reference);
  });
}

// The entries of a list that make up the image that is meant: one, or one for each platform.
Result<std::vector<JsonValue>> choose(const JsonValue& list, Strings (*names_of)(const JsonValue&),
                                      const WantedImage& wanted) {
  const std::string& pick = wanted.pick;
  std::vector<JsonValue> chosen;
  Strings offered;
  bool is_one_image = pick.empty() && !list.items().empty();
  for (const JsonValue& entry : list.items()) {
    const Strings names = names_of(entry);
    if (is_called(names, pick.empty() ? wanted.name : pick)) chosen.push_back(entry);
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

}  // namespace

Result<bool> is_docker_list(std::string_view document) {
  const JsonValue list = TRY(located(parse_document(document), kDockerList));
  return !list.items().empty() && !list.items()[0]["Config"].text().empty();
}

Result<std::vector<DockerImage>> choose_from_docker_list(std::string_view document,
                                                         const WantedImage& wanted) {
  const JsonValue list = TRY(located(parse_document(document), kDockerList));
  std::vector<DockerImage> images;
  for (const JsonValue& entry : TRY(choose(list, docker_names, wanted)))
    images.push_back({entry["Config"].text(), entry["Layers"].texts()});
  return images;
}

Result<std::string> choose_from_oci_index(std::string_view document, const WantedImage& wanted) {
  const JsonValue index = TRY(located(parse_document(document), kOciIndex));
  Strings entries;
  for (const JsonValue& entry : TRY(choose(index["manifests"], oci_names, wanted)))
    entries.push_back(entry.str());
  return JsonObject().raw("manifests", json_array(entries)).str();
}

}  // namespace redoubt::image
