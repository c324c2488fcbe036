#include "secrets/placeholder.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace redoubt::secrets {
namespace {

TEST(Placeholder, HasTheLengthAndWellKnownPrefixOfItsKeyAndNothingElseOfIt) {
  const std::string rest = "Made0up1Key2abcdEFGH3456";
  for (const std::string prefix : {"sk-ant-api03-", "ghp_", ""}) {
    const std::string placeholder = make_placeholder(prefix + rest);
    EXPECT_EQ(placeholder.size(), prefix.size() + rest.size());
    EXPECT_TRUE(placeholder.starts_with(prefix)) << placeholder;
    EXPECT_NE(placeholder, make_placeholder(prefix + rest));
    for (size_t at = 0; at + 8 <= rest.size(); ++at)
      EXPECT_FALSE(has_text(placeholder, rest.substr(at, 8))) << placeholder;
  }
}

TEST(Placeholder, KeepsTheShapeThatClientsCheckButNotThatOfAPassword) {
  const auto shape_of = [](const char* secret, std::string_view alphabet) {
    std::string shape = make_placeholder(secret);
    for (char& byte : shape) byte = contains(alphabet, byte) ? 'x' : byte;
    return shape;
  };
  const char* any = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  EXPECT_EQ(shape_of("123e4567-e89b-12d3-a456-426614174000", "0123456789abcdef"),
            "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx");
  EXPECT_EQ(shape_of("eyJhbGciOiJ9.eyJz_WIi-iIx.c2lnbmF0dXJl", any),
            "xxxxxxxxxxxx.xxxxxxxxxxxx.xxxxxxxxxxxx");
  EXPECT_EQ(shape_of("my.pass:word!", any), "xxxxxxxxxxxxx");
}

}  // namespace
}  // namespace redoubt::secrets
