#include "image/unpack/manifest.h"

#include <gtest/gtest.h>

#include "support/error_text.h"

namespace redoubt::image {
namespace {

std::string repeated_digest(char digit) {
  return "sha256:" + std::string(64, digit);
}

// Writes out "PART" as a descriptor's members, and "DIGEST" as a digest.
std::string document(const std::string& text, char digit = 'a') {
  return replace_all(replace_all(text, "PART", R"("size": 1, "digest": DIGEST)"), "DIGEST",
                     concat('"', repeated_digest(digit), '"'));
}

// As documents.h has them, but without a worker.
Result<Manifest> find_here(std::string text, const Platform& wanted, const DocumentReader& read) {
  return follow_indexes(
      std::move(text), [&](const std::string& next) { return parse_manifest(next, wanted); }, read);
}

Result<ImageConfig> parse_config(std::string_view text) {
  return ImageConfig::parse(text).and_then(ImageConfig::validated);
}

constexpr const char* kManifest = R"({"config": {PART}, "layers": [{PART}]})";

// Of an index with these platforms, the position of the chosen one, or else the error.
std::string choice_among(const char* platforms, const char* wanted) {
  Strings entries;
  for (const std::string& platform : split(platforms, ' ')) {
    Strings parts = split(platform, '/');
    parts.resize(3);
    entries.push_back(
        document(concat(R"({PART, "platform": {"os": ")", parts[0], R"(", "architecture": ")",
                        parts[1], R"(", "variant": ")", parts[2], "\"}}"),
                 static_cast<char>('0' + entries.size())));
  }
  const Result<Manifest> manifest = find_here(
      concat(R"({"manifests": [)", join(entries, ","), "]}"), Platform::parse(wanted).value(),
      [](const Descriptor& entry) { return document(kManifest, entry.digest.back()); });
  return manifest ? concat(manifest->config.digest.back()) : manifest.error().message;
}

TEST(ImageIndex, GivesTheManifestThatFitsThePlatformBest) {
  constexpr struct {
    const char* offered;
    const char* wanted;
    const char* choice;
  } kCases[] = {{"windows/amd64 linux/arm64 linux/amd64", "x86_64", "2"},
                {"linux/amd64/v3 linux/amd64", "amd64", "1"},
                {"linux/amd64 linux/amd64/v3", "linux/amd64/v3", "1"},
                {"linux/arm64/v9 linux/arm64/v8", "Linux/AArch64", "1"},
                {"linux linux/amd64", "amd64", "1"},
                {"linux/arm/v7", "arm", "0"},
                {"linux/arm/v7 unknown/unknown", "linux/arm/v6",
                 "it has no image for linux/arm/v6, only for linux/arm/v7"},
                {"", "amd64", "its index lists no image"}};
  for (const auto& [offered, wanted, choice] : kCases)
    EXPECT_EQ(choice_among(offered, wanted), choice) << offered;
  for (const char* text : {"", "linux", "windows/amd64", "linux/arm/v7/a"})
    EXPECT_FALSE(Platform::parse(text)) << text;
}

TEST(ImageManifest, ThatCannotBeCheckedOrUnpackedIsRefused) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"{", "its manifest: "},
      {R"({"schemaVersion": 1})", "Docker's first format"},
      {R"({"config": {PART}, "layers": []})", "lists no layers"},
      {R"({"layers": [{PART}]})", "not a SHA-256"},
      {R"({"config": {PART}, "layers": [{"size": 1, "digest": "sha256:../a"}]})", "not a SHA-256"},
      {R"({"config": {PART}, "layers": [{"size": -1, "digest": DIGEST}]})", "gives no size"},
      {R"({"config": {PART}, "layers": [{PART, "mediaType": "text/plain"}]})", "not a tar"},
      {R"({"config": {PART}, "layers": [{PART, "mediaType": "a.tar+encrypted"}]})", "not a tar"},
      {R"({"manifests": [{PART}]})", "nested more than"}};
  const auto refusal_of = [](const char* text) {
    const auto itself = [&](const Descriptor& /*entry*/) { return document(text); };
    return error_text(find_here(document(text), Platform::native(), itself));
  };
  EXPECT_EQ(refusal_of(kManifest), "");
  for (const auto& [text, why] : kCases) EXPECT_PRED2(has_text, refusal_of(text), why) << text;
}

TEST(ImageManifest, ADigestFromTheParserIsCheckedAgain) {
  const auto follow = [](const std::string& digest) {
    const ManifestParser parse = [&](const std::string& /*text*/) {
      return ManifestOrIndex{.manifest = {{repeated_digest('a'), 1}, {{digest, 1}}}};
    };
    return follow_indexes("", parse, nullptr);
  };
  EXPECT_TRUE(follow(repeated_digest('b')));
  EXPECT_FALSE(follow("sha256:../../other"));
}

TEST(ImageManifest, ContentMustHaveBothTheSizeAndTheDigestOfItsDescriptor) {
  const Descriptor descriptor{digest_of("abc"), 3};
  EXPECT_EQ(descriptor.digest,
            "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_TRUE(descriptor.expect(3, digest_of("abc")));
  EXPECT_PRED2(has_text, error_text(descriptor.expect(4, digest_of("abc"))), "match its size");
  EXPECT_PRED2(has_text, error_text(descriptor.expect(3, digest_of("abd"))), "match its digest");
}

TEST(ImageConfig, KeepsOnlyWhatAProcessCanBeGiven) {
  const ImageConfig config = parse_config(document(R"({"rootfs": {"diff_ids": [DIGEST]},
      "config": {"Env": ["A=1", "", "B", "=2", "C=\u0000", "D="], "WorkingDir": "../a/./b"}})"))
                                 .value();
  EXPECT_EQ(config.environment, Strings({"A=1", "D="}));
  EXPECT_EQ(config.working_directory, "/a/b");
  for (const char* text :
       {"{}", R"({"rootfs": {"diff_ids": [DIGEST, "../a"]}})",
        R"({"rootfs": {"diff_ids": [DIGEST]}, "config": {"WorkingDir": "\u0000"}})"})
    EXPECT_FALSE(parse_config(document(text))) << text;
}

TEST(ImageConfig, HasABoundedNumberOfLayers) {
  const auto with_layers = [](size_t count) {
    return parse_config(document(
        concat(R"({"rootfs": {"diff_ids": [)", join(Strings(count, "DIGEST"), ","), "]}}")));
  };
  EXPECT_TRUE(with_layers(kMaxImageLayers));
  EXPECT_FALSE(with_layers(kMaxImageLayers + 1));
}

}  // namespace
}  // namespace redoubt::image
