#pragma once

#include "base/file.h"
#include "base/process.h"

namespace redoubt::workspace {

// One run of the user's git.
struct GitCall {
  std::string directory;
  Strings arguments;
  int also_fine = 0;  // an exit status that is no failure
  // With the user's whole environment, which a signing program needs, and these variables on top.
  bool as_user = false;
  Environment variables;
  static void fields(auto& self, auto& visit) {
    visit(self.directory, self.arguments, self.also_fine, self.as_user, self.variables);
  }
};

constexpr std::string_view kGitHooks[] = {
    "pre-commit",  "prepare-commit-msg", "commit-msg",        "post-commit",
    "pre-push",    "post-checkout",      "post-merge",        "pre-merge-commit",
    "pre-rebase",  "post-rewrite",       "post-index-change", "reference-transaction",
    "pre-auto-gc", "applypatch-msg",     "pre-applypatch",    "post-applypatch"};

// A larger script is not searched for the files that it names.
constexpr size_t kLargestReferrer = kMiB;

// What a review needs of the host beyond the project, which a confined worker cannot reach. Its
// parent answers, or ends it.
class HostServices {
 public:
  enum class Fact : uint8_t {
    kGitDirectories,     // of a work tree: its own, and the common one
    kHomeOfUser,         // by name
    kUserOfFile,         // the program that has it open, in words
    kScript,             // the text of a hook, or of a file that a git setting names
    kObjectsUnreadable,  // no question: this `objects` directory borrows from one out of reach
  };

  virtual ~HostServices() = default;
  virtual Result<std::string> run_git(const GitCall& call, int input) = 0;
  virtual Strings look_up(Fact fact, const std::string& subject) = 0;
};

// Two words for git directories, and else one. Each is empty where there is no answer.
Strings look_up_on_host(HostServices::Fact fact, const std::string& subject);

// A repository's objects, and the directories that it borrows from in turn.
Strings object_directories(const std::string& objects);
// A line of alternates could name any directory.
bool is_object_store(const std::string& path);

}  // namespace redoubt::workspace
