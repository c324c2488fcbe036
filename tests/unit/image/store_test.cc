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

// What flattening copies as these layers, and then light ones, are added over a base.
uint64_t copied_by_flattening(std::vector<uint64_t> added, size_t layers = kMaxImageLayers) {
  constexpr uint64_t kBase = 1000;
  added.resize(layers - 1, 1);
  std::vector<uint64_t> weights = {kBase};
  uint64_t copied = 0;
  for (const uint64_t weight : added) {
    weights.insert(weights.begin(), weight);
    const size_t count = count_to_flatten(weights);
    for (size_t i = 1; i < count; ++i) {
      weights[0] += weights[1];
      weights.erase(weights.begin() + 1);
    }
    copied += count > 1 ? weights[0] : 0;
    EXPECT_LE(weights.size(), kMaxMountedLayers);
  }
  EXPECT_EQ(weights.back(), kBase);
  return copied;
}

TEST(Flattening, KeepsTheStackShallowAndCopiesEachLayerOnlyAFewTimes) {
  constexpr uint64_t kHuge = 1'000'000;
  EXPECT_LT(copied_by_flattening({}), 4 * kMaxImageLayers);
  for (size_t light = 0; light < 40; ++light) {
    for (const uint64_t second : {kHuge / 100, kHuge / 17, kHuge / 2, kHuge, 2 * kHuge}) {
      std::vector<uint64_t> added(light, 1);
      added.push_back(kHuge);
      added.push_back(second);
      EXPECT_LT(copied_by_flattening(added), 6 * (kHuge + second)) << light << " " << second;
    }
  }
  // A small change to a deep image leaves its large layers alone.
  EXPECT_LT(copied_by_flattening({1, 1, kHuge}, kMaxMountedLayers + 1), 100U);
}

TEST(UnpackBudgets, ACopyMustFitOnTheDisk) {
  const TemporaryDirectory disk;
  UnpackBudget budget(UINT64_MAX, disk);
  FileStatus file{};
  file.st_size = int64_t{1} << 60;
  EXPECT_TRUE(budget.spend_copy(file));
  file.st_blocks = file.st_size / S_BLKSIZE;
  EXPECT_FALSE(budget.spend_copy(file));
}

}  // namespace
}  // namespace redoubt::image
