#include "frontends/cli/missing_output.h"

#include <algorithm>

#include "base/report.h"
#include "base/unicode.h"
#include "rootfs/trace/missing_report.h"

namespace redoubt::cli {
namespace {

constexpr size_t kMostSuggestions = 50;
constexpr size_t kMostUnsuggested = 20;

void say_how_many_more(size_t count, size_t shown) {
  if (count > shown) say_more(concat("and ", count - shown, " more"));
}

void say_suggestions(const std::vector<rootfs::MissingReport::Suggestion>& suggestions) {
  if (suggestions.empty()) return;
  say("the command looked for these toolchains and system settings, which exist only outside:");
  for (size_t i = 0; i < std::min(suggestions.size(), kMostSuggestions); ++i) {
    std::string flags;
    for (const std::string& grant : suggestions[i].grants) flags += " --read " + shell_word(grant);
    say_more(suggestions[i].looked_for);
    say_more("  to show:" + flags);
  }
  say_how_many_more(suggestions.size(), kMostSuggestions);
}

void say_unsuggested(const Strings& paths) {
  if (paths.empty()) return;
  say("the command looked for these, which exist only outside and may be private:");
  for (size_t i = 0; i < std::min(paths.size(), kMostUnsuggested); ++i) say_more(paths[i]);
  say_how_many_more(paths.size(), kMostUnsuggested);
}

}  // namespace

void say_missing(const store::Host& host, const client::RunOutcome& outcome) {
  const auto mounts = read_mount_table();
  if (!mounts) return say(located(mounts, "--trace-missing").error());
  const rootfs::MissingReport report =
      rootfs::report_missing(outcome.missing, host, *mounts, outcome.record.project);
  say_suggestions(report.suggestions);
  say_unsuggested(report.others);
  if (outcome.missing.is_full()) {
    say({.message = concat("--trace-missing stopped after ",
                           counted(outcome.missing.paths().size(), "missing path")),
         .fix = "trace a shorter command"});
  } else if (report.suggestions.empty() && report.others.empty()) {
    say("the command looked for nothing that exists only outside");
  }
}

}  // namespace redoubt::cli
