#include "confine/id_map.h"

#include <gtest/gtest.h>

namespace redoubt::confine {
namespace {

TEST(IdMap, EveryInnerIdHasAHostIdOfItsOwn) {
  for (const uint32_t own : {0U, 1000U, kMappedIds - 1}) {
    const IdLine line{.own = own, .own_on_host = 500, .first = 100'000};
    for (uint32_t inner = 0; inner < kMappedIds; ++inner)
      ASSERT_EQ(line.inside(line.on_host(inner).value_or(0)), inner);
    EXPECT_EQ(line.on_host(own), 500U);
    EXPECT_EQ(line.on_host(kMappedIds), std::nullopt);
    for (const uint32_t host : {0U, 99'999U, 100'000 + own, 100'000 + kMappedIds})
      EXPECT_EQ(line.inside(host), std::nullopt);
  }
}

TEST(IdMap, TheRangeIsTheAccountsFirstThatIsLargeEnough) {
  const auto range = [](const char* text) { return find_range(text, "ann", 1000); };
  EXPECT_EQ(range("bob:100000:65536\nann:165536:65536\n"), 165536U);
  EXPECT_EQ(range("1000:200000:100000"), 200000U);
  EXPECT_EQ(range("# note\r\nann:100000:65535\r\nann:300000:65536\r\n"), 300000U);
  for (const char* text : {"", "anna:100000:65536", "ann:0:65536", "ann:900:65536", "ann:x:65536",
                           "ann:4294967000:65536", "ann:100000"})
    EXPECT_EQ(range(text), std::nullopt) << text;
}

}  // namespace
}  // namespace redoubt::confine
