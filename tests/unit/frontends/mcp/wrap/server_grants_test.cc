#include "frontends/mcp/wrap/server_grants.h"

#include <gtest/gtest.h>

namespace redoubt::mcp {
namespace {

TEST(ServerGrants, EachCoversItsOwnRequestsAndNoneCoversAnUnknownOne) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"", ""},
      {"sampling", "sampling/createMessage tasks/get"},
      {"elicitation", "elicitation/create tasks/get"},
      {"roots", "roots/list"},
      {"roots,elicitation,sampling",
       "sampling/createMessage elicitation/create roots/list tasks/get"}};
  for (const auto& [granted, expected] : kCases) {
    const ServerGrants grants = ServerGrants::parse({granted}).value();
    Strings allowed;
    for (const char* method : {"sampling/createMessage", "elicitation/create", "roots/list",
                               "tasks/get", "Roots/List", "roots/other", "unknown/request", ""}) {
      if (grants.objection(method).empty()) allowed.emplace_back(method);
    }
    EXPECT_EQ(allowed, split(expected, ' ')) << granted;
  }
  EXPECT_FALSE(ServerGrants::parse({"roots", "all"}));
}

TEST(ServerName, IsReadableAndDiffersForEveryCommand) {
  const std::pair<Strings, const char*> cases[] = {
      {{"npx", "-y", "@scope/server-files@1.2", "/data"}, "server-files-"},
      {{"env", "KEY=canary", "/usr/bin/python3", "a*b.py"}, "ab.py-"},
      {{"sh", "-c", "run it"}, "server-"}};
  for (const auto& [command, label] : cases) {
    const std::string name = default_server_name(command);
    EXPECT_EQ(name.substr(0, name.size() - 12), label);
  }
  EXPECT_NE(default_server_name({"a", "b c"}), default_server_name({"a", "b", "c"}));
}

}  // namespace
}  // namespace redoubt::mcp
