#include "image/store.h"

#include <gtest/gtest.h>

#include "image/unpack/layer_chain.h"
#include "support/temporary_directory.h"

namespace redoubt::image {
namespace {

class StoredImages : public testing::Test {
 protected:
  ImageStore open(const std::string& owner = {}) const {
    return ImageStore::open(state_, owner).value();
  }

  static Image make(const ImageStore& store, const std::string& config) {
    const ImageDraft draft = store.begin().value();
    return store.commit(draft, {.digest = digest_of(config), .has_owners = true}, config).value();
  }

  static std::string name(const ImageStore& store, const std::string& config) {
    EXPECT_TRUE(store.add_name(make(store, config), ImageReference::parse("app").value()));
    return digest_of(config);
  }

  size_t sweep() const {
    return open().sweep([] { return Result<Strings>(); }).value();
  }

  TemporaryDirectory state_;
};

TEST_F(StoredImages, AnOwnersTagReplacesNobodyElses) {
  const std::string users = name(open(), "user");
  EXPECT_EQ(open("a").find("app")->record.digest, users);
  EXPECT_FALSE(open("a").remove_name("app"));
  EXPECT_FALSE(open("a").remove_name(users));
  const std::string first = name(open("a"), "first");
  const std::string second = name(open("b"), "second");
  EXPECT_EQ(sweep(), 0U);
  EXPECT_EQ(open().find("app")->record.digest, users);
  EXPECT_EQ(open("a").find("app")->record.digest, first);
  EXPECT_EQ(open("b").find("app")->record.digest, second);

  const std::string short_id = first.substr(kDigestPrefix.size(), 12);
  EXPECT_TRUE(open("a").find(short_id));
  EXPECT_FALSE(open("b").find(short_id));
  EXPECT_FALSE(open("b").remove_name(first));
  EXPECT_EQ(open("a").remove_name("app"), first);
  EXPECT_EQ(open().remove_name(second), second);
  EXPECT_EQ(sweep(), 2U);
}

TEST_F(StoredImages, TheBuildCacheIsAnOwnersOwnAndExpires) {
  ASSERT_TRUE(open("a").remember("step", make(open("a"), "cached")));
  EXPECT_FALSE(open("b").recall("step").value());
  EXPECT_FALSE(open().recall("step").value());
  ASSERT_TRUE(open().prune_cache(3'600'000, 0));
  EXPECT_EQ(sweep(), 0U);
  EXPECT_TRUE(open("a").recall("step").value());
  EXPECT_TRUE(open().list()->images.empty());
  ASSERT_TRUE(open().prune_cache(0, UINT64_MAX));
  EXPECT_EQ(sweep(), 1U);
  EXPECT_FALSE(open("a").recall("step").value());
}

TEST(Flattening, KeepsTheStackShallowAndCopiesEachLayerOnlyAFewTimes) {
  std::vector<uint64_t> weights = {1000};
  uint64_t copied = 0;
  for (size_t layers = 1; layers < kMaxImageLayers; ++layers) {
    weights.insert(weights.begin(), 1);
    const size_t count = count_to_flatten(weights);
    for (size_t i = 1; i < count; ++i) {
      weights[0] += weights[1];
      weights.erase(weights.begin() + 1);
    }
    copied += count > 1 ? weights[0] : 0;
    ASSERT_LE(weights.size(), kMaxMountedLayers);
  }
  EXPECT_EQ(weights.back(), 1000U);
  EXPECT_LT(copied, 4 * kMaxImageLayers);
}

}  // namespace
}  // namespace redoubt::image
