#include "workspace/worker/review/references.h"

#include <set>

#include <gtest/gtest.h>

#include "base/text.h"

namespace redoubt::workspace {
namespace {

std::string referenced_by(std::string_view path, std::string_view content) {
  std::set<std::string> paths;
  for (const FileReference& found : references_in(path, syntax_of_held_file(path), content))
    paths.insert(found.path);
  return join(Strings(paths.begin(), paths.end()), " ");
}

TEST(References, OfAScriptAreWhatItSourcesOrRuns) {
  for (const auto& [script, expected] : std::initializer_list<std::pair<const char*, const char*>>{
           {"source a; . 'b c'", "a b c"},
           {"[ -f a ] && . ./a || true", "./a"},
           {"if true; then source \"$PWD/a\"; fi", "a"},
           {". \"$(dirname -- \"$0\")/lib/a.sh\"", "lib/a.sh"},
           {"eval \"$(./a --env)\" `b/c`", "./a b/c"},
           {"X=tools; source ${X}/a", "tools/a"},
           {"source \"${FILE:-a}\"", "a"},
           {"source \"$DIR/$STAGE.sh\"", "*.sh"},
           {"source env/$STAGE.sh", "env/*.sh"},
           {"for f in env.d/*.sh; do . \"$f\"; done", "env.d/*.sh"},
           {"source \\\n  a 2>/dev/null", "a"},
           {"A=1 exec env B=2 bash -eu a", "a"},
           {"bash -o pipefail a.sh", "a.sh pipefail"},
           {"sh -c 'node a.js'", "a.js"},
           {"uv run --quiet a.py src/b.py", "a.py"},
           {"python3 -m tools.a", "tools/a.py tools/a/__main__.py"},
           {"(cd web && ./a)", "./a web/./a"},
           {"source_env_if_exists a", "a a/.envrc"},
           {"dotenv; dotenv_if_exists a", ".env a"},
           {"use flake", "flake.lock flake.nix"},
           {"use flake ./nix#dev --impure", "./nix/flake.lock ./nix/flake.nix"},
           {"use_nix a.nix", "a.nix"},
           {"PATH_add bin", "bin/*"}}) {
    EXPECT_EQ(referenced_by(".envrc", script), expected) << script;
  }
}

TEST(References, DoNotIncludeWhatAScriptOnlyMentions) {
  for (const char* script :
       {"# source a", "echo 'source a; ./b'", "eslint src/a.js >out/log", "git add src/*.c",
        "case $1 in src/a.py) true;; src/*|b) true;; esac", "FILES=(src/a.py src/b.py)",
        "python \"$file\"", "source \"$A/$B\"", "watch_file src/a.py", "node -e 'a/b'"}) {
    EXPECT_EQ(referenced_by(".husky/pre-commit", script), "") << script;
  }
}

TEST(References, OfSettingsAreTheirCommandsAndPlugIns) {
  EXPECT_EQ(referenced_by(".claude/settings.json", R"json({"allow": ["Bash(python src/a.py)"],
      "hooks": [{"command": "\"$CLAUDE_PROJECT_DIR\"/tools/a.sh src/b.c"}], "apiKeyHelper": "bin/key"})json"),
            "bin/key tools/a.sh");
  EXPECT_EQ(referenced_by(".mcp.json", R"({"command": "node", "args": ["tools/a.js", "src/"]})"),
            "tools/a.js");
  EXPECT_EQ(referenced_by(".pre-commit-config.yaml", "- entry: tools/a\n  files: src/b.py\n"),
            "tools/a");
  EXPECT_EQ(referenced_by("lefthook.yml", "run: |\n  true\n  sh a\nglob: b/c\n"), "a");
  EXPECT_EQ(referenced_by("mise.toml", "[env]\n_.source = 'a'\n"), "a");
  EXPECT_EQ(referenced_by(".prettierrc", R"({"plugins": ["./a.js"]})"), "./a.js");
  EXPECT_EQ(referenced_by(".Rprofile", "source(\"renv/activate.R\")\n"), "renv/activate.R");
}

TEST(References, OfATaskCountOnlyIfItRunsByItself) {
  EXPECT_EQ(referenced_by(".vscode/tasks.json", R"({"command": "./a"})"), "");
  EXPECT_EQ(referenced_by(".vscode/tasks.json", R"({"command": "./a", "runOn": "folderOpen"})"),
            "./a");
  EXPECT_EQ(referenced_by(".github/workflows/ci.yml", "run: ./a\n"), "");
  EXPECT_EQ(referenced_by(".github/scripts/release.sh", "./a\n"), "");
}

TEST(References, OfInstructionsAreTheirImports) {
  EXPECT_EQ(referenced_by("CLAUDE.md",
                          "See @docs/a.md, (@b) and src/c.py. me@d.test `@e`\n```\n@f\n```\n@g"),
            "b docs/a.md g");
}

}  // namespace
}  // namespace redoubt::workspace
