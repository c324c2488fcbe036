#include "frontends/cli/review_prompt.h"

#include <unistd.h>

#include <algorithm>
#include <span>

#include "base/path.h"
#include "base/report.h"
#include "base/unicode.h"
#include "client/changes.h"
#include "frontends/cli/merge_tool.h"
#include "frontends/cli/review_output.h"
#include "frontends/cli/run_summary.h"
#include "terminal/prompt.h"

namespace redoubt::cli {
namespace {

constexpr size_t kMostLinesUnasked = 30;

class ReviewPrompt {
 public:
  ReviewPrompt(const store::Host& host, const store::State& state,
               const store::SandboxRecord& record, bool was_live)
      : host_(host),
        state_(state),
        record_(record),
        changes_(host, state, record),
        was_live_(was_live) {}

  Result<> run() {
    seen_ = TRY(changes_.outline());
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
  Result<> show(const Strings& paths) const {
    // Standard output is the command's, and may be a file.
    const bool is_terminal = isatty(STDOUT_FILENO) != 0;
    const workspace::PatchStyle style =
        is_terminal ? patch_style(host_) : workspace::PatchStyle::kEscaped;
    const Fd text = TRY(render([&](const workspace::TextSink& sink) -> Result<> {
      const auto shown =
          changes_.diff({.style = style, .paths = paths, .expected_digest = seen_.digest}, sink);
      if (shown) return {};
      if (shown.error().kind != ErrorKind::kConflict) return Failure(shown.error());
      return fail("the changes have changed meanwhile", "see redoubt diff");
    }));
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
    std::vector<const workspace::ReviewOutline::Item*> held;
    for (const workspace::ReviewOutline::Item& item : seen_.items) {
      if (!item.hold.empty() && !request.declined.contains(item.name)) held.push_back(&item);
    }
    for (size_t i = 0; i < held.size();) {
      const workspace::ReviewOutline::Item& item = *held[i];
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

  Result<> ask_about_conflict(const workspace::ReviewOutline::Item& item,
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
    for (const workspace::ReviewOutline::Item& item : seen_.items) {
      if (!item.conflict.empty() && !request.declined.contains(item.name))
        TRY(ask_about_conflict(item, request));
    }
    for (const std::string& branch : request.paths.empty() ? seen_.rewrites : Strings()) {
      if (terminal::choose(concat("The sandbox has rewritten commits of ", shell_word(branch),
                                  ". Take its history in place of yours? [y/N]"),
                           "yn", 'n') == 'y')
        request.rewrites.push_back(branch);
    }
    say_report(host_, record_, TRY(changes_.apply(request)));
    return {};
  }

  Result<> pick() const {
    workspace::ApplyRequest request;
    bool splits_commits = false;
    for (const workspace::ReviewOutline::Item& item : seen_.items) {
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
    TRY(changes_.discard());
    say("discarded");
    return {};
  }

  const store::Host& host_;
  const store::State& state_;
  const store::SandboxRecord& record_;
  client::Changes changes_;
  bool was_live_;
  workspace::ReviewOutline seen_;
};

}  // namespace

Result<> review_interactively(const store::Host& host, const store::State& state,
                              const store::SandboxRecord& record, bool was_live) {
  return ReviewPrompt(host, state, record, was_live).run();
}

}  // namespace redoubt::cli
