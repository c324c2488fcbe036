#include <algorithm>
#include <random>

#include <gtest/gtest.h>

#include "base/text.h"
#include "workspace/host_run_files.h"
#include "workspace/line_diff.h"

namespace redoubt::workspace {
namespace {

TEST(HostRunFiles, AreHeldAtAnyDepthAndInAnyCase) {
  for (const char* path :
       {".git/hooks/x", "a/.GIT/config", "a/.git", "node_modules/a/.git/config",
        ".husky/pre-commit", "a/.VSCode/tasks.json", "a.code-workspace", "a/.envrc", ".github",
        ".github/workflows/ci.yml", "Jenkinsfile", ".devcontainer/Dockerfile", "a/CLAUDE.md",
        ".mcp.json", "redoubt.toml", "mise", "a/mise/conf.d/a.toml"}) {
    EXPECT_NE(why_held(path), "") << path;
  }
}

TEST(HostRunFiles, DoNotIncludeOrdinaryFilesOrThoseThatPackagesShip) {
  for (const char* path :
       {"src/main.c", ".gitignore", ".github/ISSUE_TEMPLATE/bug.md", "hooks/use.ts",
        "workflows/a.yml", "node_modules/a/.vscode/settings.json", "Makefile", "src/mise/main.rs",
        "config.toml"}) {
    EXPECT_EQ(why_held(path), "") << path;
  }
}

TEST(HostRunFiles, IncludeEveryDotFileThatIsNotKnownToBeHarmless) {
  for (const char* path :
       {".envrc.local", ".hg/hgrc", ".yarn/plugins/a.cjs", ".yarn", ".Rprofile", ".qwen/a",
        "buildspec.yml", "a/.tool-of-next-year/b", ".prettierrc", ".env", ".cursorignore",
        ".github/scripts/a.sh", ".github/skills/a/readme.md", ".changeset/config.json", ".gitlab",
        ".next/.unknown", ".venv/CLAUDE.md", ".unknown/node_modules/a", "vendor/.unknown"}) {
    EXPECT_NE(why_held(path), "") << path;
  }
  for (const char* path :
       {"a/.gitkeep", ".editorconfig", ".env.example", ".env.local.sample", ".clang-format",
        ".pytest_cache/.gitignore", ".next/server/a.js", ".venv", ".venv/.lock", ".tox/.pkg/a",
        ".github/PULL_REQUEST_TEMPLATE.md", ".gitlab/issue_templates/a.md", ".changeset/a.md",
        ".yarn/cache/a.zip", "node_modules/.bin/a", "vendor/bundle/a/.travis.yml", "a.b/c.d"}) {
    EXPECT_EQ(why_held(path), "") << path;
  }
}

TEST(HostRunFiles, ADependencyTreeIsTheOutermostOne) {
  EXPECT_EQ(dependency_tree_of("Web/node_modules/a/node_modules/b"), "Web/node_modules");
  EXPECT_EQ(dependency_tree_of(".venv/lib/site-packages/a"), ".venv");
  EXPECT_EQ(dependency_tree_of("a/vendor/bundle"), "a/vendor/bundle");
  for (const char* path : {"", "vendor/a", "my-venv/a", "node_modules.txt", "vendor/bundler"})
    EXPECT_EQ(dependency_tree_of(path), "") << path;
}

TEST(HostRunFiles, BuildFilesAreOnlyPointedOut) {
  for (const char* path :
       {"Makefile", "web/package.json", "build.rs", ".venv/lib/site-packages/a.pth"}) {
    EXPECT_NE(why_noteworthy(path), "") << path;
  }
  for (const char* path : {"main.rs", "model.pth", "node_modules/a/package.json"}) {
    EXPECT_EQ(why_noteworthy(path), "") << path;
  }
}

// The old and the new side of a hunk.
std::pair<std::string, std::string> sides_of(std::string_view body) {
  std::string before;
  std::string after;
  for (const std::string& line :
       split(replace_all(std::string(body), "\n\\ No newline at end of file", "$"), '\n')) {
    const std::string text =
        line.ends_with('$') ? line.substr(1, line.size() - 2) : line.substr(1) + "\n";
    if (line[0] != '+') before += text;
    if (line[0] != '-') after += text;
  }
  return {before, after};
}

// Applies hunks at the very lines that they name.
std::string patched(const std::string& text, const std::string& hunks) {
  std::string out;
  size_t at = 0;
  uint64_t line = 1;
  for (const std::string& hunk : split(replace_all(hunks, "@@ -", "|"), '|')) {
    const Halves range = cut(cut(hunk, ' ').before, ',');
    const uint64_t first = parse_unsigned(range.before).value() + (range.after == "0" ? 1 : 0);
    const size_t start = at;
    for (; line < first; ++line) at = text.find('\n', at) + 1;
    const auto [before, after] = sides_of(cut(hunk, '\n').after);
    EXPECT_EQ(text.substr(at, before.size()), before);
    out += text.substr(start, at - start) + after;
    at += before.size();
    line += std::ranges::count(before, '\n');
  }
  return out + text.substr(at);
}

TEST(LineDiff, HasThreeLinesOfContextAndMarksAMissingNewline) {
  const LineDiff diff = diff_lines("1\n2\n3\n4\n5\n", "1\n2\n3\n4\n5");
  EXPECT_EQ(diff.hunks, "@@ -2,4 +2,4 @@\n 2\n 3\n 4\n-5\n+5\n\\ No newline at end of file\n");
  EXPECT_EQ(diff_lines("", "1\n").hunks, "@@ -0,0 +1 @@\n+1\n");
  EXPECT_EQ(diff_lines("1\n", "1\n").hunks, "");
}

TEST(LineDiff, TurnsAnyTextIntoAnyOtherWithNoMoreEditsThanWereMade) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    // The long ones are beyond the exact search.
    const bool is_long = seed % 100 == 0;
    const auto line = [&] { return concat(random() % (is_long ? 1'000'000 : 6), "\n"); };
    std::string before;
    std::string after;
    size_t edits = 0;
    for (size_t left = is_long ? 5000 : random() % 60; left > 0; --left) {
      const std::string text = line();
      const auto choice = random() % 12;
      if (choice != 0) before += text;
      if (choice != 1) after += text;
      edits += choice < 2 ? 1 : 0;
    }
    for (std::string* text : {&before, &after}) {
      if (random() % 3 != 0) continue;
      *text += "end";
      ++edits;
    }
    const LineDiff diff = diff_lines(before, after);
    ASSERT_EQ(patched(before, diff.hunks), after) << "seed " << seed;
    ASSERT_LE(diff.added + diff.removed, edits) << "seed " << seed;
  }
}

}  // namespace
}  // namespace redoubt::workspace
