#include "image/reference.h"

#include <gtest/gtest.h>

#include "support/error_text.h"

namespace redoubt::image {
namespace {

// Writes out each "#" as 64 hexadecimal digits.
std::string with_digits(const char* text) {
  return replace_all(text, "#", std::string(64, 'a'));
}

TEST(ImageReference, HasOneSpellingThatReadsBackAsItself) {
  constexpr struct {
    const char* typed;
    const char* registry;
    const char* repository;
    const char* stored;
  } kCases[] = {
      {"debian", "docker.io", "library/debian", "debian:latest"},
      {"docker.io/library/debian:12", "docker.io", "library/debian", "debian:12"},
      {"Index.Docker.io/debian:V_1.0-a", "docker.io", "library/debian", "debian:V_1.0-a"},
      {"acme/site", "docker.io", "acme/site", "acme/site:latest"},
      {"library/a/b", "docker.io", "library/a/b", "library/a/b:latest"},
      {"localhost/site", "localhost", "site", "localhost/site:latest"},
      {"localhost:5000", "docker.io", "library/localhost", "localhost:5000"},
      {"r.test:5000/library/a", "r.test:5000", "library/a", "r.test:5000/library/a:latest"},
      {"[::1]:5000/a:1", "[::1]:5000", "a", "[::1]:5000/a:1"},
      {"docker.io/r.test/a", "docker.io", "r.test/a", "docker.io/r.test/a:latest"},
      {"a@sha256:#", "docker.io", "library/a", "a@sha256:#"},
      {"a:1@sha256:#", "docker.io", "library/a", "a:1@sha256:#"}};
  for (const auto& [typed, registry, repository, stored] : kCases) {
    const Result<ImageReference> reference = ImageReference::parse(with_digits(typed));
    ASSERT_EQ(error_text(reference), "");
    EXPECT_EQ(reference->registry, registry) << typed;
    EXPECT_EQ(reference->repository, repository) << typed;
    EXPECT_EQ(reference->str(), with_digits(stored));
    EXPECT_TRUE(ImageReference::parse(reference->str()) == *reference) << typed;
  }
}

TEST(ImageReference, HasNothingThatCouldChangeAUrlOrAPath) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "a name has"},
      {"Debian", "a name has"},
      {"a/../b", "a name has"},
      {"a//b", "a name has"},
      {"/a", "a name has"},
      {"a?b", "a name has"},
      {"a%2fb", "a name has"},
      {"a\n", "a name has"},
      {"a:", "a tag has"},
      {"a:..", "a tag has"},
      {"a:-b", "a tag has"},
      {"a:" + std::string(129, 'b'), "a tag has"},
      {"../a", "its registry"},
      {"r.test:65536/a", "its registry"},
      {"r.test?/a", "its registry"},
      {"https://r.test/a", "it is a URL"},
      {"me@r.test/a", "its digest"},
      {"a@sha256:abc", "its digest"},
      {with_digits("a@sha512:#"), "its digest"},
      {"a@sha256:" + std::string(64, 'A'), "its digest"},
      {std::string(255, 'a'), "too long"}};
  for (const auto& [typed, why] : cases)
    EXPECT_PRED2(has_text, error_text(ImageReference::parse(typed)), why) << typed;
}

}  // namespace
}  // namespace redoubt::image
