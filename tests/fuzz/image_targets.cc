#include "base/path.h"
#include "image/pull/challenge.h"
#include "image/reference.h"
#include "image/unpack/image_lists.h"
#include "image/unpack/layer_writer.h"
#include "image/unpack/manifest.h"
#include "rootfs/image_accounts.h"
#include "snapshot/scrubbing.h"
#include "target.h"

namespace redoubt {
namespace {

constexpr const char* kFuzzedAuthority =
    "-----BEGIN CERTIFICATE-----\nYWJjZGVmZ2hpamtsbW5vcHFyc3R1dnd4eXowMTIzNDU2Nzg5QUJD\n"
    "-----END CERTIFICATE-----\n";

void fuzz_image_documents(std::string_view input) {
  if (const auto reference = image::ImageReference::parse(input)) {
    require(image::ImageReference::parse(reference->str()) ==
            reference.value_or(image::ImageReference()));
    require(reference->str().find_first_of("?#% \n") == std::string::npos);
  }
  image::Challenge::parse(input);
  ignore_failure(image::ImageConfig::parse(input).and_then(image::ImageConfig::validated));
  ignore_failure(image::choose_from_docker_list(input, {.name = "a:1"}));
  ignore_failure(image::choose_from_oci_index(input, {.name = "a:1"}));
  const auto found =
      image::parse_manifest(input, image::Platform::native()).value_or(image::ManifestOrIndex());
  require(!found.is_index || image::is_digest(found.chosen.digest));
  for (const image::Descriptor& layer : found.manifest.layers)
    require(image::is_digest(layer.digest));
}

// A line is a letter for the kind, a path, a space and a target. An empty path begins a new layer.
void write_layer(const Directory& root, const image::LayerStack& lower, const Strings& lines) {
  image::UnpackBudget budget(kMiB, root);
  image::LayerWriter writer(root, image::LowerFiles::of(lower), budget);
  for (const std::string& line : lines) {
    const Halves paths = cut(std::string_view(line).substr(1), ' ');
    const image::LayerEntry entry{
        .kind = static_cast<image::LayerEntry::Kind>(static_cast<uint8_t>(line[0]) % 5),
        .path = std::string(paths.before),
        .target = std::string(paths.after),
        .mode = 06777,
        .size = 1};
    std::string_view left = "x";
    ignore_failure(writer.add(entry, [&] { return image::FilePiece{std::exchange(left, "")}; }));
  }
  ignore_failure(image::put_whiteouts(root, lower, writer.finish()));
}

void write_layers(const Directory& store, std::string_view script, const std::string& outside) {
  constexpr size_t kMostLayers = 8;
  std::vector<Strings> layers(1);
  for (std::string& line : split(replace_all(std::string(script), "@", outside), '\n')) {
    if (line.size() == 1 && layers.size() < kMostLayers) layers.emplace_back();
    layers.back().push_back(std::move(line));
  }
  image::LayerStack lower;
  for (size_t i = 0; i < layers.size(); ++i) {
    write_layer(store.make_subdirectory(concat(i, "/", image::kTreeName)).value(), lower,
                layers[i]);
    image::LayerStack whole;
    require(whole.add_stored(store.subdirectory(concat(i)).value()).has_value());
    whole.add_stack(lower);
    lower = whole;
  }
}

// The first line stands for what redoubt generated, and the second for the image's file.
void fuzz_snapshot_scrubbing(std::string_view input) {
  const snapshot::Authority authority(kFuzzedAuthority);
  const auto rest = authority.removed_from(input);
  require(!rest || (rest->size() <= input.size() && !authority.needles().are_in(*rest)));
  const Halves first = cut(input, '\n');
  snapshot::without_generated_lines(input, {std::string(first.before)},
                                    cut(first.after, '\n').before);
}

void fuzz_image_layers(std::string_view input) {
  // libarchive ends a name there.
  input = cut(input, '\0').before;
  std::string path = "/dev/shm/redoubt-fuzz-XXXXXX";
  require(mkdtemp(path.data()) != nullptr);
  const Directory top = Directory::open(path).value();
  require(top.create("canary", "canary").has_value());
  write_layers(top.make_subdirectory("root").value(), input, path);
  const FileStatus canary = top.status("canary").value().value_or(FileStatus{});
  require(top.entries().value().size() == 2 && top.read("canary") == "canary");
  require(canary.st_nlink == 1 && (canary.st_mode & 07777) == 0600 && canary.st_mtime != 0);
  require(Directory::open(parent_path(path)).value().remove(base_name(path)).has_value());
}

void fuzz_image_accounts(std::string_view input) {
  const Halves user = cut(input, '|');
  const Halves files = cut(user.after, '|');
  if (const auto account = rootfs::find_account(user.before, files.before, files.after))
    require(account->uid <= UINT16_MAX && std::ranges::max(account->groups) <= UINT16_MAX);
}

}  // namespace

std::vector<FuzzTarget> image_targets() {
  const std::string digest = image::digest_of("");
  const std::string part = concat(R"({"size":1,"digest":")", digest, R"("})");
  return {{"image_documents",
           fuzz_image_documents,
           {"localhost:5000/a/b:1@" + digest, R"(Bearer realm="https://a/b",service=c)",
            concat(R"({"config":)", part, R"(,"layers":[)", part, "]}"),
            concat(R"({"manifests":[)", part, "]}"),
            concat(R"({"config":{"Env":["A=b"]},"rootfs":{"diff_ids":[")", digest, R"("]}})")}},
          {"image_accounts",
           fuzz_image_accounts,
           {"a|a:x:7:8::/a:/bin/sh\n|b:x:9:c,a\n", "7:b||b:x:9:"}},
          {"snapshot_scrubbing",
           fuzz_snapshot_scrubbing,
           {concat("[a]\nb\n", kFuzzedAuthority),
            std::string("\xfe\xed\xfe\xed\0\0\0\2\0\0\0\1\0\0\0\2", 16)}},
          // A is a file, B a directory, C a link and D a hard link.
          {"image_layers",
           fuzz_image_layers,
           {"Cup ..\nAup/canary\nCout @\nAout/new\nDh out/canary\nCc @/canary\nAc\nDi c",
            "Bd\nAd/f\nA\nAd/.wh.f\nAd/g\nAd/.wh..wh..opq\nCl @\nAl/.wh.canary\nA.wh..."}}};
}

}  // namespace redoubt
