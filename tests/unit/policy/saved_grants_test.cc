#include "policy/saved_grants.h"

#include <gtest/gtest.h>

#include "policy/policy_file.h"
#include "support/error_text.h"

namespace redoubt::policy {
namespace {

TEST(SavedGrants, CountOnlyForTheSandboxesThatTheyName) {
  const std::vector<PathContext> sandboxes = {{.project = "/site"},
                                              {.project = "/other"},
                                              {.project = "/site", .has_workspace = false},
                                              {.project = "/site", .token = "ci"},
                                              {.project = "/site", .token = "bot"},
                                              {.project = "/other", .token = "ci"},
                                              {.token = "ci", .has_workspace = false},
                                              {.token = "bot", .has_workspace = false},
                                              {.project = "/site", .token = "private.1"},
                                              {.token = "private.1", .has_workspace = false},
                                              {.token = "private.2", .has_workspace = false}};
  const struct {
    size_t asker;
    const char* scope;
    std::vector<size_t> gainers;
  } cases[] = {
      {0, "every sandbox of the project /site", {0, 2, 3, 4, 8}},
      {2, "your sandboxes with no workspace that start in /site", {2}},
      {3, "the sandboxes of the token ci in the project /site", {3}},
      {6, "the sandboxes of the token ci with no workspace", {6}},
      {8, "every sandbox of the project /site", {0, 2, 3, 4, 8}},
      {9, "the sandboxes of the token private.1 with no workspace, until its server ends", {9}}};
  for (const auto& [asker, scope, gainers] : cases) {
    const SavedGrants saved{.paths = sandboxes[asker]};
    EXPECT_EQ(saved.describe_scope(), scope);
    const std::string table = saved.table_for({ToolRule{.name = "erase"}});
    std::vector<size_t> found;
    for (size_t i = 0; i < sandboxes.size(); ++i) {
      if (!parse_policy(table, "saved", sandboxes[i]).value().tools.empty()) found.push_back(i);
    }
    EXPECT_EQ(found, gainers) << table;
  }
}

TEST(SavedGrants, AScopeThatWouldMatchNothingIsAnError) {
  const auto error_in = [](const char* text, const PathContext& paths = {}) {
    return error_text(parse_policy(text, "test", paths));
  };
  EXPECT_PRED2(has_text, error_in("[[project]]\nhas_workspace = false"), "path");
  EXPECT_PRED2(has_text, error_in("[[project]]\ntoken = '*'"), "not a token's name");
  EXPECT_PRED2(has_text, error_in("[[project]]\ntoken = 'ci'", {.is_projects_file = true}),
               "a project's own file");
  EXPECT_PRED2(has_text,
               error_in("[[network.rule]]\nhost = 'a.test'\naction = 'deny'\nwebsocket = false"),
               "a rule that allows");
}

}  // namespace
}  // namespace redoubt::policy
