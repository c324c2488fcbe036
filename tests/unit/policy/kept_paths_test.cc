#include "policy/kept_paths.h"

#include <gtest/gtest.h>

#include "policy/never_kept.h"
#include "policy/policy_file.h"

namespace redoubt::policy {
namespace {

Result<Policy> policy_keeping(const std::string& value) {
  return parse_policy("[filesystem]\nkeep = " + value, "test.toml", {"/", "/home/u"});
}

TEST(KeptPaths, APlainListIsMemoryButForWhatIsInTheCacheDirectory) {
  const std::vector<KeptPath> expected = {{"notes", KeptPath::Kind::kMemory},
                                          {".cache/tool", KeptPath::Kind::kCache}};
  EXPECT_EQ(policy_keeping(R"(["~/notes/", "~/./.cache//tool"])").value().keep, expected);
}

TEST(KeptPaths, NoPathIsOrContainsAStartUpFileASettingOrAProgram) {
  for (const std::string path : {".bashrc",
                                 ".profile",
                                 ".bash_profile",
                                 ".zshenv",
                                 ".npmrc",
                                 ".gitconfig",
                                 ".config",
                                 ".config/tool/data",
                                 ".ssh/known_hosts",
                                 "bin",
                                 "tool/bin/x",
                                 ".local",
                                 ".local/share",
                                 ".cargo",
                                 ".cargo/*",
                                 ".m2",
                                 ".gradle",
                                 ".npm",
                                 "go",
                                 ".cache",
                                 ".claude",
                                 ".claude/s*",
                                 ".claude/skills/a",
                                 ".claude/hooks",
                                 ".claude/CLAUDE.md",
                                 ".claude.json",
                                 ".codex",
                                 ".gemini/tmp",
                                 "notes/../.bashrc",
                                 ".BashRC",
                                 "a/site-packages"}) {
    const auto policy = policy_keeping(concat("{ memory = \"~/", path, "\" }"));
    ASSERT_FALSE(policy) << path;
    EXPECT_TRUE(has_text(policy.error().message, "cannot be kept")) << policy.error().message;
  }
  for (const std::string path : {".bash_history", ".cargo/git/db", ".local/share/tool", "src"})
    EXPECT_TRUE(policy_keeping(concat("\"~/", path, "\""))) << path;
}

TEST(KeptPaths, APathStaysInTheHomeAndNamesItsStart) {
  for (const char* value :
       {R"("~")", R"("~/")", R"("~/..")", R"("/tmp/a")", R"("notes")", R"("~/*")", R"("~/.*/a")",
        R"("~/a/**")", R"({ caches = "~/a/*" })", R"({ cache = "~/a" })", "true"}) {
    EXPECT_FALSE(policy_keeping(value)) << value;
  }
}

TEST(KeptPaths, FilesBeneathAKeptDirectoryAreJudgedByName) {
  for (const char* name : {"settings.json", ".bashrc", "bin/tool", "a/hooks/run", "CLAUDE.md",
                           "skills/a/SKILL.md", ".git/HEAD", "x.pth", ".env"})
    EXPECT_NE(why_never_saved(concat("notes/", name), "notes"), "") << name;
  EXPECT_NE(why_never_saved(".tool", ".tool"), "");
  EXPECT_EQ(why_never_saved(".bash_history", ".bash_history"), "");
  EXPECT_EQ(why_never_saved(".claude/projects/-home-u-src/config.md", ".claude/projects"), "");
  EXPECT_EQ(why_never_saved(".gemini/tmp/hooks/chats/a.jsonl", ".gemini/tmp/*/chats"), "");
}

TEST(KeptPaths, MemoryWinsOverAConversationAroundOrWithinIt) {
  const auto paths =
      policy_keeping(R"({ conversations = ["~/a", "~/a/b/m/x"], memory = "~/a/*/m" })")
          .value()
          .keep;
  EXPECT_EQ(find_kept_path(paths, "a/b/c")->kind, KeptPath::Kind::kConversation);
  EXPECT_EQ(find_kept_path(paths, "a/b/m/x")->kind, KeptPath::Kind::kMemory);
  EXPECT_EQ(find_kept_path(paths, "ab"), nullptr);
}

TEST(KeptPaths, ACacheOverlapsNoOtherKind) {
  const auto check_with = [](const char* memory) {
    return check_kept_paths({{"a/b", KeptPath::Kind::kCache}, {memory, KeptPath::Kind::kMemory}});
  };
  EXPECT_FALSE(check_with("a"));
  EXPECT_FALSE(check_with("a/*/c"));
  EXPECT_TRUE(check_with("a/c"));
}

}  // namespace
}  // namespace redoubt::policy
