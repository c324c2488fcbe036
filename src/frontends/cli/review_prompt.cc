#include "frontends/cli/review_prompt.h"

#include <unistd.h>

#include <algorithm>
#include <span>

#include "base/path.h"
#include "base/report.h"
#include "base/unicode.h"
#include "frontends/cli/merge_tool.h"
#include "frontends/cli/review_output.h"
#include "frontends/cli/run_summary.h"
#include "lifecycle/locked_sandbox.h"
#include "terminal/prompt.h"
#include "workspace/review/digest.h"

namespace redoubt::cli {
namespace {

constexpr size_t kMostLinesUnasked = 30;

// A review as the user is shown it, which outlasts the hold on the sandbox.
struct ShownReview {
  struct Item {
    std::string name;
    std::string kind;
    std::string hold;
    std::string conflict;
    bool is_hidden = false;
    bool is_in_commits = false;
    std::optional<ConflictSides> sides;
  };
  std::vector<Item> items;
  Strings with_other_versions;
  Strings rewrites;
  std::string digest;
  std::string statistics;
};

class ReviewPrompt {
 public:
  ReviewPrompt(const store::Host& host, const store::State& state,
               const store::SandboxRecord& record, bool was_live)
      : host_(host), state_(state), record_(record), was_live_(was_live) {}

  Result<> run() {
    TRY(take_snapshot());
    const Strings lines = split(seen_.statistics, '\n');
    // The last two are the count and the digest.
    for (size_t i = 0; i + 2 < lines.size() && i < kMostLinesUnasked; ++i) {
      ignore_failure(write_all(STDERR_FILENO, concat("  ", lines[i], "\n")));
    }
    if (lines.size() > kMostLinesUnasked + 2) say_more("and more; d shows all");
    while (true) {
      const char answer = terminal::choose(
          "[a]pply, [d]iff, [p]ick files, [k]eep for later, or [x] discard?", "adpkx", 'k');
      if (answer == 'a') return ask_and_apply({});
      if (answer == 'p') return pick();
      if (answer == 'k') return keep();
      if (answer == 'd') TRY(show({}));
      if (answer == 'x' &&
          terminal::choose("Discard the sandbox, with its changes and its home? [y/N]", "yn",
                           'n') == 'y')
        return discard();
    }
  }

 private:
  Result<std::unique_ptr<lifecycle::LockedSandbox>> hold() const {
    return lifecycle::LockedSandbox::hold(host_, state_, record_.id);
  }

  Result<> take_snapshot() {
    const auto sandbox = TRY(hold());
    const workspace::Review review = TRY(sandbox->review(workspace::ReviewDepth::kFull));
    seen_.digest = TRY(workspace::remember_digest(review, {}));
    seen_.with_other_versions = TRY(workspace::paths_with_other_versions(review, {}));
    for (const workspace::ReviewItem& item : workspace::review_items(review, {})) {
      const workspace::Change& change = *item.changes[0];
      ShownReview::Item& shown =
          seen_.items.emplace_back(item.name, std::string(item.kind()), item.hold());
      shown.is_hidden = change.layer->is_or_was_hidden(change.path);
      shown.is_in_commits = item.is_in_commits;
      if (change.is_on_other_branch) shown.hold.clear();
      if (change.is_on_other_branch || item.is_summary) continue;
      shown.conflict = change.conflict;
      if (change.marked.exists()) shown.sides = TRY(ConflictSides::of(change));
    }
    for (const workspace::Repository& repository : review.repositories) {
      for (const workspace::RefUpdate& update : repository.updates) {
        if (update.kind == workspace::RefUpdate::Kind::kRewrite && update.conflict.empty())
          seen_.rewrites.push_back(workspace::describe_ref(repository, update.ref));
      }
      // A path may need trust for what commits do to it alone.
      for (const workspace::HeldVersion& version : repository.held_versions) {
        const auto covers = [&](const ShownReview::Item& item) {
          return !item.hold.empty() && is_within(version.path, item.name);
        };
        if (std::ranges::none_of(seen_.items, covers))
          seen_.items.push_back({version.path, "", "commits change it", "",
                                 review.project->is_or_was_hidden(version.path)});
      }
    }
    return workspace::write_statistics(review, {}, [&](std::string_view text) -> Result<> {
      seen_.statistics += text;
      return {};
    });
  }

  Result<> show(const Strings& paths) const {
    auto sandbox = TRY(hold());
    const workspace::Review review = TRY(sandbox->review(workspace::ReviewDepth::kFull));
    if (!workspace::check_digest(review, seen_.digest, paths, {}))
      return fail("the changes have changed meanwhile", "see redoubt diff");
    // Standard output is the command's, and may be a file.
    const bool is_terminal = isatty(STDOUT_FILENO) != 0;
    const workspace::PatchStyle style =
        is_terminal ? patch_style(host_) : workspace::PatchStyle::kEscaped;
    const Fd text = TRY(render([&](const workspace::TextSink& sink) {
      return workspace::write_patch(review, paths, style, sink);
    }));
    sandbox.reset();
    return is_terminal ? page(host_, text, true)
                       : write_all(STDERR_FILENO, TRY(read_all(text.get(), SIZE_MAX)));
  }

  bool agrees(const std::string& question, const std::string& name) const {
    while (true) {
      const char answer = terminal::choose(question + " [y]es, [N]o, [d]iff:", "ynd", 'n');
      if (answer != 'd') return answer == 'y';
      if (const auto shown = show({name}); !shown) say(shown.error());
    }
  }

  // Shows them together, and asks once. A hidden file is never among them.
  bool trusts_all(const Strings& names) const {
    if (const auto shown = show(names); !shown) {
      say(shown.error());
      return false;
    }
    return terminal::choose(concat("Trust all ", names.size(), " of these held files? [y/N]"), "yn",
                            'n') == 'y';
  }

  void ask_for_trust(workspace::ApplyRequest& request) const {
    std::vector<const ShownReview::Item*> held;
    for (const ShownReview::Item& item : seen_.items) {
      if (!item.hold.empty() && !request.declined.contains(item.name)) held.push_back(&item);
    }
    for (size_t i = 0; i < held.size();) {
      const ShownReview::Item& item = *held[i];
      Strings rest;
      for (const auto* other : std::span(held).subspan(i)) {
        if (!other->is_hidden) rest.push_back(other->name);
      }
      const bool offers_all = !item.is_hidden && rest.size() > 1;
      const auto is_covered = [&](const std::string& path) { return is_within(path, item.name); };
      const char* question = std::ranges::any_of(seen_.with_other_versions, is_covered)
                                 ? ". Commits have another version, which d shows. Trust all?"
                                 : ". Trust it?";
      const char answer =
          contains(request.trusted, item.name)
              ? 't'
              : terminal::choose(
                    concat(shell_word(item.name), " is held back: ", item.hold, question,
                           " [y]es, [N]o, [d]iff",
                           offers_all ? concat(", read [a]ll ", rest.size(), ":") : ":"),
                    offers_all ? "ynda" : "ynd", 'n');
      if (answer == 'a' && trusts_all(rest))
        request.trusted.insert(request.trusted.end(), rest.begin(), rest.end());
      if (const auto shown = answer == 'd' ? show({item.name}) : Result<>(); !shown)
        say(shown.error());
      if (answer == 'y') request.trusted.push_back(item.name);
      if (answer == 'n') request.declined.insert(item.name);
      if (answer != 'a' && answer != 'd') ++i;
    }
  }

  Result<> ask_about_conflict(const ShownReview::Item& item,
                              workspace::ApplyRequest& request) const {
    const std::string question =
        concat(shell_word(item.name), " is a conflict: ", item.conflict,
               ". [L]eave yours, [o]verwrite it, ",
               item.sides ? "write [m]arkers, run the merge [t]ool, " : "", "[d]iff:");
    while (true) {
      const char answer = terminal::choose(question, item.sides ? "lomtd" : "lod", 'l');
      if (answer == 'd') TRY(show({item.name}));
      if (answer == 'o') request.overwrite.push_back(item.name);
      if (answer == 'm') request.markers.push_back(item.name);
      if (answer == 't') {
        auto merged = TRY(run_merge_tool(host_, state_, record_.project, *item.sides));
        if (!merged) continue;
        request.resolved[item.name] = std::move(*merged);
      }
      if (answer != 'd') return {};
    }
  }

  Result<> ask_and_apply(workspace::ApplyRequest request) const {
    request.expected_digest = seen_.digest;
    request.signs = true;
    ask_for_trust(request);
    for (const ShownReview::Item& item : seen_.items) {
      if (!item.conflict.empty() && !request.declined.contains(item.name))
        TRY(ask_about_conflict(item, request));
    }
    for (const std::string& branch : request.paths.empty() ? seen_.rewrites : Strings()) {
      if (terminal::choose(concat("The sandbox has rewritten commits of ", shell_word(branch),
                                  ". Take its history in place of yours? [y/N]"),
                           "yn", 'n') == 'y')
        request.rewrites.push_back(branch);
    }
    say_report(host_, record_, TRY(TRY(hold())->apply(request)));
    return {};
  }

  Result<> pick() const {
    workspace::ApplyRequest request;
    bool splits_commits = false;
    for (const ShownReview::Item& item : seen_.items) {
      if (item.kind.empty()) continue;
      if (agrees(concat("Apply ", shell_word(item.name), " (", item.kind, ")?"), item.name)) {
        request.paths.push_back(item.name);
      } else {
        request.declined.insert(item.name);
        splits_commits = splits_commits || item.is_in_commits;
      }
    }
    if (request.paths.empty()) return keep();
    // Otherwise the commits go with their files.
    if (!splits_commits) {
      request.paths.clear();
    } else if (terminal::choose(
                   "Its commits need files that you have left out. Apply these files without "
                   "them? [y/N]",
                   "yn", 'n') != 'y') {
      return keep();
    }
    TRY(ask_and_apply(std::move(request)));
    say(concat("anything else stays in the sandbox ", record_.name));
    return {};
  }

  Result<> keep() const {
    say_next_steps(record_, was_live_);
    return {};
  }

  Result<> discard() const {
    TRY(TRY(hold())->discard());
    say("discarded");
    return {};
  }

  const store::Host& host_;
  const store::State& state_;
  const store::SandboxRecord& record_;
  bool was_live_;
  ShownReview seen_;
};

}  // namespace

Result<> review_interactively(const store::Host& host, const store::State& state,
                              const store::SandboxRecord& record, bool was_live) {
  return ReviewPrompt(host, state, record, was_live).run();
}

}  // namespace redoubt::cli
