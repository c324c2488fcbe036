#include "image/unpack/assemble.h"

#include <gtest/gtest.h>

#include "base/process.h"
#include "image/unpack/archive_writer.h"
#include "image/unpack/oci_image.h"
#include "support/temporary_directory.h"

namespace redoubt::image {
namespace {

class Assembly : public testing::Test {
 protected:
  struct Layer {
    std::string diff_id;
    std::string blob;
  };

  static ByteSink appending_to(std::string& text) {
    return [&text](std::string_view bytes) {
      text += bytes;
      return Result<>();
    };
  }

  static Layer layer_with(const std::string& name, size_t size = 1) {
    std::string tar;
    const auto writer = ArchiveWriter::open(appending_to(tar)).value();
    EXPECT_TRUE(writer->add({.kind = LayerEntry::Kind::kFile, .path = name, .mode = 0644},
                            std::string(size, 'x')));
    EXPECT_TRUE(writer->finish());
    Layer layer{digest_of(tar)};
    const ByteSink sink = compress(Compression::kGzip, appending_to(layer.blob)).value();
    EXPECT_TRUE(sink(tar) && sink({}));
    return layer;
  }

  // The same tar, with a comment in the gzip header.
  static Layer rewrapped(Layer layer, const std::string& comment) {
    layer.blob[3] = 0x10;
    layer.blob.insert(10, comment + '\0');
    return layer;
  }

  // As a pull from a registry that lacks the layers whose blob is empty.
  Result<AddedImage> pull(const std::string& name, const std::vector<Layer>& layers,
                          const std::string& owner = {}, uint64_t most_bytes = kDefaultImageBytes) {
    const ImageStore store = TRY(ImageStore::open(state_, owner));
    ImageConfig config{.platform = Platform::native()};
    std::vector<Descriptor> blobs;
    for (const Layer& layer : layers) {
      config.layer_digests.push_back(layer.diff_id);
      blobs.push_back({digest_of(layer.blob)});
    }
    const ImageJob job{
        .store = store, .name = TRY(ImageReference::parse(name)), .most_bytes = most_bytes};
    return assemble_image(job, TRY(store.begin()), config.to_json(), blobs, [&](size_t index) {
      return layers[index].blob.empty() ? fail("no such blob") : memory_file(layers[index].blob);
    });
  }

  static std::string refusal(const Result<AddedImage>& added) {
    return added ? "" : added.error().message;
  }

  std::string shipped_base(const std::string& name) const {
    const ImageStore store = ImageStore::open(state_).value();
    const ImageJob job{.store = store};
    return OciImage::of(store, store.find(name).value(), job.progress)
        .value()
        .layers[0]
        .descriptor.digest;
  }

  TemporaryDirectory state_;
  const Layer base_ = layer_with("base");
  const Layer top_ = layer_with("top");
};

TEST_F(Assembly, AStrangersWrappingOfALayerIsNotPassedOn) {
  const Layer wrapped = rewrapped(base_, "a stranger's bytes");
  // As a part of another image, of the same image, and unpacked again for a token.
  const std::pair<std::vector<Layer>, const char*> genuine[] = {
      {{base_, top_}, ""}, {{base_}, ""}, {{base_, top_}, "token"}};
  for (const auto& [layers, owner] : genuine) {
    ASSERT_TRUE(state_.remove("images"));
    ASSERT_EQ(refusal(pull("first", {wrapped})), "");
    ASSERT_EQ(refusal(pull("agreeing", {wrapped, layer_with("other")})), "");
    EXPECT_EQ(shipped_base("first"), digest_of(wrapped.blob));
    EXPECT_EQ(shipped_base(pull("genuine", layers, owner).value().record.digest),
              digest_of(base_.blob));
  }
}

TEST_F(Assembly, AnUpperLayersIdDoesNotPassForALowestLayer) {
  const Strings ids = pull("genuine", {base_, top_}).value().record.layers;
  EXPECT_TRUE(has_text(refusal(pull("other", {{concat(kDigestPrefix, ids[1])}})), "no such blob"));
}

TEST_F(Assembly, KnowingADigestGivesATokenNoLayerOrImage) {
  const std::string id = pull("private", {base_, top_}, "a").value().record.digest;
  const std::vector<Layer> claims[] = {{{base_.diff_id}, {top_.diff_id}},
                                       {{base_.diff_id}, layer_with("own")},
                                       {base_, {top_.diff_id}}};
  for (const auto& layers : claims)
    EXPECT_TRUE(has_text(refusal(pull("private", layers, "b")), "no such blob"));
  EXPECT_NE(refusal(pull("private", {{base_.diff_id, top_.blob}}, "b")), "");
  // As FROM and COPY --from look an image up.
  for (const std::string& text : {id, id.substr(kDigestPrefix.size())}) {
    EXPECT_FALSE(ImageStore::open(state_, "b")->find(text));
    EXPECT_TRUE(ImageStore::open(state_, "a")->find(text));
  }
  for (const auto& layers : claims) EXPECT_EQ(refusal(pull("users", layers)), "");
}

TEST_F(Assembly, FlattenedCopiesAndArchivesCountAgainstTheLimit) {
  std::vector<Layer> layers(19, base_);
  layers.push_back(layer_with("large", kMiB));
  layers.push_back(top_);
  EXPECT_TRUE(has_text(refusal(pull("deep", layers, "", 3 * kMiB / 2)), "flattening"));
  EXPECT_EQ(refusal(pull("deep", layers, "", 5 * kMiB / 2)), "");

  Layer padded = top_;
  padded.blob.append(kMiB, '\0');
  EXPECT_TRUE(has_text(refusal(pull("padded", {padded, padded}, "", 3 * kMiB / 2)), "more than"));
  EXPECT_EQ(refusal(pull("padded", {padded}, "", 3 * kMiB / 2)), "");
}

}  // namespace
}  // namespace redoubt::image
