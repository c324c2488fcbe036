#include "workspace/harmless_dot_files.h"

#include <algorithm>

#include "base/glob.h"

namespace redoubt::workspace {
namespace {

// Nothing here can name a program or a plug-in. That rules out .prettierrc, .eslintrc, .flake8,
// .coveragerc, .npmrc, .env and .python-version, and what keeps files from an agent: .cursorignore.
constexpr std::string_view kHarmlessDotNames =
    // Lists of paths.
    ".gitignore .hgignore .dockerignore .containerignore .npmignore .eslintignore .prettierignore "
    ".stylelintignore .markdownlintignore .helmignore .vscodeignore .slugignore .vercelignore "
    ".gcloudignore .rbuildignore .bazelignore "
    // Markers, and notes for people.
    ".gitkeep .keep .empty .placeholder .nojekyll .metadata_never_index .mailmap "
    ".git-blame-ignore-revs .well-known .env*.example .env*.sample .env*.template .env*.dist "
    // Settings that only say how text is laid out, or which release of Node to use.
    ".editorconfig .clang-format .clang-format-ignore .rustfmt.toml .ruff.toml .style.yapf "
    ".stylua.toml .taplo.toml .yamllint .yamllint.y*ml .yamlfmt .markdownlint.json "
    ".markdownlint.y*ml .shellcheckrc .codespellrc .typos.toml .swift-format .ocamlformat .nvmrc "
    // Caches and output, which count as a build directory does.
    ".cache .pytest_cache .mypy_cache .ruff_cache .hypothesis .benchmarks .ipynb_checkpoints "
    ".coverage .coverage.* .testmondata* .doctrees .buildinfo .next .nuxt .output .svelte-kit "
    ".astro .docusaurus .angular .vite .turbo .parcel-cache .swc .nyc_output .eslintcache "
    ".stylelintcache .tsbuildinfo .last-run.json .sass-cache .jekyll-cache .jekyll-metadata "
    ".hugo_build.lock .phpunit.cache .phpunit.result.cache .php-cs-fixer.cache .rspec_status "
    ".gradle .kotlin .build .zig-cache .stack-work .dart_tool .fingerprint .rustc_info.json "
    ".rustdoc_fingerprint.json .cargo-lock .ninja_deps .ninja_log .deps .libs .dirstamp .*.o.cmd "
    ".*.o.d .netcoreapp,version=* "
    // What desktops and editors leave behind.
    ".ds_store .*.swp .*.swo";

// Directories of which only some entries are harmless.
struct PartlyHarmless {
  std::string_view directories;
  std::string_view entries;
};

constexpr PartlyHarmless kPartlyHarmless[] = {
    {".github .gitea .forgejo .gitlab",
     "issue_template* pull_request_template* discussion_template merge_request_templates "
     "funding.yml readme.md contributing.md code_of_conduct.md security.md support.md *.png *.jpg "
     "*.gif *.svg"},
    {".changeset", "*.md"},
    {".yarn", "install-state.gz"},
};

}  // namespace

bool matches_any_name(std::string_view names, std::string_view name) {
  while (!names.empty() && !name.empty()) {
    const Halves pattern = cut(names, ' ');
    names = pattern.after;
    if ((pattern.before[0] == '*' || pattern.before[0] == name[0]) &&
        glob_matches(pattern.before, name)) {
      return true;
    }
  }
  return false;
}

bool has_unknown_dot_name(const Strings& parts) {
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto lists_it = [&](std::string_view names) { return matches_any_name(names, parts[i]); };
    const auto lists_its_entry = [&](const PartlyHarmless& some) {
      return i + 1 < parts.size() && lists_it(some.directories) &&
             matches_any_name(some.entries, parts[i + 1]);
    };
    if (parts[i].starts_with('.') && !lists_it(kHarmlessDotNames) &&
        std::ranges::none_of(kPartlyHarmless, lists_its_entry)) {
      return true;
    }
  }
  return false;
}

}  // namespace redoubt::workspace
