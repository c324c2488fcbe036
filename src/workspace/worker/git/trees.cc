#include "workspace/worker/git/trees.h"

#include "base/crypto.h"
#include "base/path.h"
#include "workspace/worker/git/fast_import.h"
#include "workspace/worker/git/lfs.h"

namespace redoubt::workspace {
namespace {

constexpr size_t kMaxCommittedSize = 512 * kMiB;

std::string blob_id(std::string_view content, size_t digits) {
  const std::string object = concat("blob ", content.size(), '\0', content);
  return digits == 64 ? sha256_hex(object) : sha1_hex(object);
}

using Attributes = std::map<std::string, std::string>;

Result<std::map<std::string, Attributes>> read_attributes(const HostGit& git,
                                                          const std::string& work_tree,
                                                          const FileCommit& commit) {
  std::string paths;
  for (const auto& [path, file] : commit.files) paths += concat("./", path, '\0');
  const Strings query = {"check-attr", "--stdin", "-z", "filter", "text", "eol"};
  const Strings tokens = split(TRY(git.run_with_input(work_tree, query, paths)), '\0');
  std::map<std::string, Attributes> all;
  for (size_t i = 0; i + 2 < tokens.size(); i += 3) {
    if (tokens[i + 2] != "unspecified") all[tokens[i].substr(2)][tokens[i + 1]] = tokens[i + 2];
  }
  return all;
}

// What git would store of a file.
Result<std::string> cleaned(Repository& repository, const std::string& path, const Version& file,
                            Attributes attributes, bool converts_by_default) {
  if (attributes["filter"] == "lfs" && file.is_file() &&
      lfs_object_named_by(file.read(kKiB).value_or("")).empty() && file.entry.size > 0) {
    std::string pointer = TRY(lfs_pointer_to(file));
    repository.lfs_objects[lfs_object_named_by(pointer)] = file;
    return pointer;
  }
  if (!contains(Strings{"", "unset", "lfs"}, attributes["filter"])) {
    return fail(concat(path, " needs git's ", attributes["filter"],
                       " filter, which is never run on a sandbox's files"),
                "commit it inside the sandbox, or apply it as a file");
  }
  std::string content = TRY(located(file.read(kMaxCommittedSize), path));
  const bool converts =
      attributes["text"] != "unset" &&
      (converts_by_default || !attributes["text"].empty() || !attributes["eol"].empty());
  if (converts && file.is_file() && !contains(content, '\0'))
    return replace_all(content, "\r\n", "\n");
  return content;
}

}  // namespace

// Each entry is ":MODES OBJECTS STATUS" and a path, with a colon and a column for each parent.
Result<std::vector<TreeChange>> diff_tree(const Quarantine& objects, Strings arguments,
                                          std::string_view input) {
  arguments.insert(arguments.begin(), {"diff-tree", "-r", "-z", "--raw", "--no-renames",
                                       "--no-commit-id", "--ignore-submodules=none"});
  const Strings tokens = split(TRY(objects.run(arguments, input)), '\0');
  std::vector<TreeChange> changes;
  for (size_t i = 0; i + 1 < tokens.size(); i += 2) {
    const size_t parents = tokens[i].find_first_not_of(':');
    const Strings columns = split(tokens[i], ' ');
    if (parents == 0 || columns.size() != (2 * parents) + 3)
      return fail("git's output is not understood");
    changes.push_back({.path = tokens[i + 1],
                       .before = {columns[0].substr(parents), columns[parents + 1]},
                       .after = {columns[parents], columns[(2 * parents) + 1]}});
  }
  return changes;
}

Result<std::vector<TreeChange>> changed_between(const Quarantine& objects, const std::string& from,
                                                const std::string& to) {
  if (from == to) return std::vector<TreeChange>();
  if (!from.empty() && !to.empty()) return diff_tree(objects, {from, to});
  const std::string nothing = TRY(objects.ask({"hash-object", "-t", "tree", "--stdin"}));
  return diff_tree(objects, {from.empty() ? nothing : from, to.empty() ? nothing : to});
}

bool is_checkout_of(const Version& file, const TreeEntry& entry) {
  if (!file.is_file() && !file.is_link()) return !entry.exists();
  if (entry.mode != git_mode_of(file.entry) || file.entry.hole_bytes > kMaxMergeSize) return false;
  const auto fits = [&](std::string_view blob) {
    return blob_id(blob, entry.object.size()) == entry.object;
  };
  const auto content = file.read(kMaxCommittedSize);
  if (content && (fits(*content) || fits(replace_all(*content, "\r\n", "\n")))) return true;
  return fits(lfs_pointer_to(file).value_or("?"));
}

Result<std::string> commit_files(Repository& repository, const HostGit& git,
                                 const std::string& project, const FileCommit& commit) {
  if (commit.files.empty()) return commit.parent;
  const Quarantine& objects = *repository.objects;
  auto attributes = TRY(read_attributes(git, join_path(project, repository.work_tree), commit));
  const bool converts = contains(Strings{"true", "input"},
                                 lower_case(git.setting(repository.on_host(), "core.autocrlf")));
  const FastImport import = TRY(FastImport::begin(objects));
  TRY(import.add_commit({"made", commit.parent, commit.committer, commit.message}));
  for (const auto& [path, file] : commit.files) {
    if (!file.is_file() && !file.is_link()) TRY(import.remove(path));
  }
  for (const auto& [path, file] : commit.files) {
    if (!file.is_file() && !file.is_link()) continue;
    TRY(import.add_file(path, git_mode_of(file.entry),
                        TRY(cleaned(repository, path, file, attributes[path], converts))));
  }
  TRY(import.finish());
  const std::string made = TRY(objects.ask({"rev-parse", "refs/heads/made"}));
  return TRY(changed_between(objects, commit.parent, made)).empty() ? commit.parent : made;
}

Result<> adopt_commit(Layer& project, const Repository& repository, const std::string& from,
                      const std::string& to) {
  Baseline& baseline = project.baseline();
  PathSet directories;
  for (const TreeChange& change : TRY(changed_between(*repository.objects, from, to))) {
    const std::string path = join_path(repository.work_tree, change.path);
    if (change.after.is_submodule() || change.before.is_submodule() || project.is_hidden(path))
      continue;
    Version base = project.at(path);
    if (!is_checkout_of(base, change.after)) {
      const mode_t mode =
          base.is_file() && git_mode_of(base.entry) == change.after.mode
              ? base.entry.mode
              : static_cast<mode_t>(parse_unsigned(change.after.mode, 8).value_or(0) & 0777);
      base = {};
      if (change.after.exists()) {
        const std::string blob = TRY(repository.objects->read_objects({change.after.object}))[0];
        base = change.after.mode == "120000" ? Version::from_fingerprint(link_fingerprint(blob))
                                             : TRY(project.keep_in_scratch(blob, mode));
      }
    }
    TRY(baseline.set(path, base));
    for (std::string above = parent_path(path); above.size() > repository.work_tree.size();
         above = parent_path(above)) {
      directories.insert(above);
    }
  }
  for (const std::string& path : directories) {
    const Version own = project.at(path);
    const Version base = baseline.at(path);
    if (own.is_directory() != base.is_directory() && !own.is_file() && !own.is_link())
      TRY(baseline.set(path, own));
  }
  return {};
}

std::string commit_header(std::string_view commit, std::string_view name) {
  for (Halves line = cut(commit, '\n'); !line.before.empty(); line = cut(line.after, '\n')) {
    if (const Halves header = cut(line.before, ' '); header.before == name)
      return std::string(header.after);
  }
  return {};
}

}  // namespace redoubt::workspace
