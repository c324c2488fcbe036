#include "image/pull/challenge.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace redoubt::image {
namespace {

TEST(Challenge, IsTheHeadersFirstWithItsParameters) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {R"(Bearer realm="https://a.test/token?b=c",service="r.test")",
       "bearer realm=<https://a.test/token?b=c> service=<r.test>"},
      {R"(  BEARER Scope = "repository:a:pull,push" , error=denied)",
       "bearer error=<denied> scope=<repository:a:pull,push>"},
      {R"(Basic realm="a \"b\" \\")", R"(basic realm=<a "b" \>)"},
      {R"(Bearer realm="first",realm="second")", "bearer realm=<first>"},
      {R"(Basic realm="a", Bearer realm="b", service="c")", "basic realm=<a>"},
      {R"(Bearer realm="unclosed\)", R"(bearer realm=<unclosed\>)"},
      {"Bearer realm=", "bearer realm=<>"},
      {"Basic", "basic"},
      {"", ""}};
  for (const auto& [header, expected] : kCases) {
    const Challenge challenge = Challenge::parse(header);
    std::string found = challenge.scheme;
    for (const auto& [name, value] : challenge.parameters)
      found += concat(" ", name, "=<", value, ">");
    EXPECT_EQ(found, expected) << header;
  }
}

}  // namespace
}  // namespace redoubt::image
