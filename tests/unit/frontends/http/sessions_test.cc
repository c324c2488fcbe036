#include "frontends/http/sessions.h"

#include <gtest/gtest.h>

#include "support/temporary_directory.h"

namespace redoubt::http {
namespace {

TEST(Sessions, ATokenEndsWithItsProcessOrWithTheTokenThatItWasMadeFrom) {
  const TemporaryDirectory state;
  const TokenStore tokens = TokenStore::open(state).value();
  const Sessions sessions(tokens, "http://127.0.0.1:7411");
  const std::string session = sessions.token_for(tokens.token_named("ci").value());
  EXPECT_EQ(sessions.identify(session, {}).value().value().name, "ci");
  EXPECT_FALSE(sessions.identify(session + "0", {}).value());
  EXPECT_FALSE(tokens.identify(session).value());
  EXPECT_FALSE(Sessions(tokens, sessions.url()).identify(session, {}).value());
  ASSERT_TRUE(tokens.revoke("ci"));
  EXPECT_FALSE(sessions.identify(session, {}).value());
}

}  // namespace
}  // namespace redoubt::http
