#include "frontends/cli/merge_tool.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/path.h"

namespace redoubt::cli {
namespace {

// It keeps its extension, for the tool's highlighting, and is no name that git or an editor obeys.
std::string scratch_name(const std::string& path) {
  std::string name = "merge-" + base_name(path);
  std::ranges::replace_if(
      name, [](char byte) { return !is_alphanumeric(byte) && byte != '.'; }, '-');
  return name.substr(0, 200);
}

Result<std::optional<std::string>> merge_in(const Directory& scratch, const workspace::HostGit& git,
                                            const std::string& project,
                                            const workspace::ConflictSides& sides) {
  const std::string name = scratch_name(sides.name);
  TRY(git.run(scratch.path(), {"init", "-q", "--template="}));
  std::string stages;
  for (int stage = 0; const std::string* text : {&sides.base, &sides.host, &sides.own}) {
    const Strings store = {"hash-object", "-w", "--no-filters", "--stdin"};
    stages += concat("100644 ", trim(TRY(git.run_with_input(scratch.path(), store, *text))), " ",
                     ++stage, "\t", name, "\n");
  }
  TRY(git.run_with_input(scratch.path(), {"update-index", "--index-info"}, stages));
  TRY(scratch.create(name, sides.marked));

  Strings arguments = {"-c", "core.autocrlf=false", "-c", "core.attributesfile=/dev/null"};
  const Strings query = {"config", "-z", "--get-regexp", R"(^(merge\.(gui)?tool|mergetool\..*)$)"};
  for (const std::string& setting : split(TRY(git.run(project, query, -1, 1)), '\0')) {
    const Halves halves = cut(setting, '\n');
    arguments.insert(arguments.end(),
                     {"-c", concat(halves.before, halves.found ? "=" : "", halves.after)});
  }
  arguments.insert(arguments.end(), {"mergetool", "--no-prompt", "--", name});
  if (!git.run_as_user(scratch.path(), arguments, {}, "", true) ||
      !TRY(git.run(scratch.path(), {"ls-files", "--unmerged"})).empty()) {
    return std::nullopt;
  }
  return TRY(scratch.read(name, SIZE_MAX));
}

}  // namespace

Result<std::optional<std::string>> run_merge_tool(const store::Host& host,
                                                  const store::State& state,
                                                  const std::string& project,
                                                  const workspace::ConflictSides& sides) {
  const std::string name = "merging/" + to_hex(random_bytes(6));
  const Directory scratch = TRY(state.directory().make_subdirectory(name));
  auto merged = merge_in(scratch, workspace::HostGit(host.environment, project), project, sides);
  TRY(state.directory().remove(name));
  return merged;
}

}  // namespace redoubt::cli
