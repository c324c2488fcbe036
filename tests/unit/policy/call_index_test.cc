#include "policy/catalogue/call_index.h"

#include <gtest/gtest.h>

#include "base/glob.h"

namespace redoubt::policy::catalogue {
namespace {

TEST(CallIndex, MatchesAllThatTheTablesGlobsDo) {
  for (const auto calls :
       {irreversible_calls(), irreversible_forge_calls(), reading_calls(), issuing_calls(),
        harmless_calls(), harmless_forge_calls(), known_apis(), issuing_forge_calls()}) {
    for (const KnownCall& call : calls) {
      for (const std::string& glob : split(concat(call.hosts, " ", call.paths), ' ')) {
        for (const std::string& text : {replace_all(glob, "*", "x"), replace_all(glob, "*", ""),
                                        replace_all(glob, "/**", ""), glob.substr(1)})
          EXPECT_EQ(Patterns(glob).match(text), glob_matches(glob, text)) << glob << " " << text;
      }
    }
  }
}

TEST(CallIndex, ARowForAnyMethodKeepsItsPlaceAmongTheOthers) {
  const KnownCall calls[] = {{"*", "PUT POST", "/a", "first"},
                             {"*.test", "*", "/a /b", "second"},
                             {"*", "PUT", "/**", "third"}};
  const CallIndex index(calls);
  EXPECT_EQ(index.find("api.test", "PUT", {"/a"}), &calls[0]);
  EXPECT_EQ(index.find("api.test", "PUT", {"/c", "/b"}), &calls[1]);
  EXPECT_EQ(index.find("api.example", "PUT", {"/b"}), &calls[2]);
  EXPECT_EQ(index.find("api.test", "PURGE", {"/a"}), &calls[1]);
  EXPECT_EQ(index.find("api.example", "PURGE", {"/a"}), nullptr);
  EXPECT_TRUE(index.fits_all("api.test", "POST", {"/a", "/b"}));
  EXPECT_FALSE(index.fits_all("api.test", "POST", {"/a", "/c"}));
}

}  // namespace
}  // namespace redoubt::policy::catalogue
