#include "frontends/http/tokens.h"

#include <gtest/gtest.h>

#include "support/error_text.h"
#include "support/temporary_directory.h"

namespace redoubt::http {
namespace {

std::string caller_of(const TokenStore& tokens, const std::string& token) {
  return tokens.identify(token).value().value_or(ApiCaller{"nobody"}).name;
}

class ApiTokens : public testing::Test {
 protected:
  TemporaryDirectory state_;
  TokenStore tokens_ = TokenStore::open(state_).value();
};

TEST_F(ApiTokens, OnlyTheWholeTokenNamesItsCallerAndOnlyUntilItIsRevoked) {
  const std::string token = tokens_.token_named("ci").value();
  const std::string other = tokens_.token_named("other").value();
  EXPECT_EQ(tokens_.token_named("ci").value(), token);
  EXPECT_EQ(caller_of(tokens_, token), "ci");
  const std::string start = token.substr(0, token.size() - 1);
  for (const std::string& near :
       Strings{"", start, start + (token.back() == '0' ? "1" : "0"), token + "0", token + "\n"})
    EXPECT_EQ(caller_of(tokens_, near), "nobody") << near;

  ASSERT_TRUE(TokenStore::open(state_).value().revoke("ci"));
  EXPECT_EQ(caller_of(tokens_, token), "nobody");
  EXPECT_EQ(caller_of(tokens_, other), "other");
  EXPECT_NE(tokens_.token_named("ci").value(), token);
}

TEST_F(ApiTokens, ADamagedFileLetsNobodyInAndIsNamed) {
  for (const char* remains : {"", "rdbt_"}) {
    ASSERT_TRUE(state_.replace("tokens.v1/ci", remains));
    EXPECT_EQ(caller_of(tokens_, remains), "nobody");
    EXPECT_PRED2(has_text, error_text(tokens_.token_named("ci")), "--revoke ci");
    EXPECT_EQ(TokenStore::find_damage(state_).size(), 1U);
  }
}

TEST_F(ApiTokens, ANameIsNoPath) {
  for (const char* name : {"", ".", "../journal-key.v1", "a/b"}) {
    EXPECT_PRED2(has_text, error_text(tokens_.token_named(name)), "cannot be a token's name");
    EXPECT_PRED2(has_text, error_text(tokens_.revoke(name)), "cannot be a token's name");
  }
}

TEST_F(ApiTokens, APrivateServerTakesOnlyItsOwnTwo) {
  const TokenStore own = TokenStore::in_memory("parent");
  for (const char* name : {"parent", kApproverName}) {
    EXPECT_EQ(caller_of(own, own.token_named(name).value()), name);
    EXPECT_EQ(caller_of(own, tokens_.token_named(name).value()), "nobody");
  }
}

}  // namespace
}  // namespace redoubt::http
