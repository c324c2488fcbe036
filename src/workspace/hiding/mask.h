#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/json.h"
#include "workspace/host_git.h"

namespace redoubt::workspace {

struct HidingRules {
  Strings hide;
  Strings show;
};

// What a sandbox sees in place of some of a tree's paths: a redacted copy, or nothing.
struct Mask {
  std::map<std::string, std::optional<std::string>> entries;
  Strings hidden;   // the entries that are worth telling the user of
  Strings tracked;  // credential files that git's history has anyway
  Strings links;    // those on the way from a credential's name to a hidden file
  // For git directories outside the tree, the lines that their info/exclude is to gain.
  std::map<std::string, std::string> to_exclude;

  // All but the entries, as a snapshot keeps them.
  JsonObject facts() const;
};

// Finds what to hide, as a scan shows it the tree's entries.
class MaskPlanner {
 public:
  // A tree other than the project is its git directory, and has no ".git" in its paths.
  MaskPlanner(const Directory& tree, const HidingRules& rules, std::string project)
      : tree_(tree),
        rules_(rules),
        project_(std::move(project)),
        prefix_(tree.path() == project_ ? "" : ".git/") {}

  struct Verdict {
    bool enters = true;
    // Without this, the entry need not be shown again until it or the rules change.
    bool is_notable = false;
  };
  Verdict visit(const std::string& path, Entry::Type type);
  // Whether a file that its name does not give away holds a credential.
  bool consider_content(const std::string& path, uint64_t size);
  // `to_exclude` is that of the project's mask, where the tree is its git directory.
  Mask finish(const HostGit& git, const JsonValue& to_exclude);

  bool is_git_directory(std::string_view path) const {
    return !prefix_.empty() || path == ".git" || path.ends_with("/.git");
  }

 private:
  enum class Cause : uint8_t { kName, kRule, kContent };
  struct Candidate {
    std::string path;
    std::optional<std::string> shown;
    Cause cause = Cause::kName;
    Strings links;
  };

  bool belongs_in_git_directory(const std::string& path, bool is_directory) const;
  bool consider(const std::string& path, bool is_link);
  std::string repository_of(const std::string& path) const;
  std::string exclude_lines(const Strings& paths) const;
  void exclude(Mask& mask, const std::string& git_directory, const std::string& lines) const;

  const Directory& tree_;
  const HidingRules& rules_;
  std::string project_;
  std::string prefix_;
  Strings strangers_;  // what lies in a git directory and is not git's
  std::vector<Candidate> candidates_;
  std::set<std::string> judged_by_name_;
  std::set<std::string> shown_names_;  // of files that might have been hidden, and are not
  Strings repositories_;
};

}  // namespace redoubt::workspace
