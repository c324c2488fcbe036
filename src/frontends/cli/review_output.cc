#include "frontends/cli/review_output.h"

#include <unistd.h>

#include <algorithm>

#include "base/path.h"
#include "base/report.h"
#include "base/unicode.h"
#include "terminal/prompt.h"

namespace redoubt::cli {
namespace {

// As it would be typed in the working directory.
std::string typed_path(const store::Host& host, const store::SandboxRecord& record,
                       const std::string& name) {
  const bool is_below_top =
      host.directory != record.project && is_within(host.directory, record.project);
  if (is_below_top) return shell_word(absolute_path(record.project, name));
  return shell_word(name.starts_with('-') ? "./" + name : name);
}

void say_details(const workspace::ApplyReport& report) {
  for (const std::string& note : report.notes) say_more(note);
  for (const workspace::PathError& held : report.held)
    say_more(concat("held back: ", held.name, ": ", held.reason));
  for (const std::string& line : report.waiting) say_more(line);
  for (const std::string& name : report.marked)
    say_more(concat("conflict: ", name, ": written with conflict markers"));
  for (const workspace::PathError& conflict : report.conflicts)
    say_more(concat("conflict: ", conflict.name, ": ", conflict.reason));
  for (const workspace::PathError& failure : report.failures)
    say_more(concat("failed: ", failure.name, ": ", failure.reason));
}

}  // namespace

Result<Fd> render(const Renderer& renderer) {
  Fd file = TRY(memory_file(""));
  TRY(renderer([&](std::string_view text) { return write_all(file.get(), text); }));
  TRY(check(lseek(file.get(), 0, SEEK_SET), "cannot rewind the output"));
  return file;
}

Result<> page(const store::Host& host, const Fd& text, bool wants_pager) {
  const terminal::Pager pager(host.environment,
                              wants_pager && TRY(file_status(text.get())).st_size > 0);
  std::string block(64 * kKiB, '\0');
  while (const size_t size = TRY(read_some(text.get(), block.data(), block.size()))) {
    if (!TRY(pager.write(std::string_view(block).substr(0, size)))) break;
  }
  return {};
}

workspace::PatchStyle patch_style(const store::Host& host) {
  if (isatty(STDOUT_FILENO) == 0) return workspace::PatchStyle::kExact;
  const bool is_plain = !variable(host.environment, "NO_COLOR").empty() ||
                        variable(host.environment, "TERM") == "dumb";
  return is_plain ? workspace::PatchStyle::kEscaped : workspace::PatchStyle::kColoured;
}

std::string name_a_few(const Strings& paths, size_t most) {
  const size_t named = std::min(paths.size(), most);
  const std::string text =
      command_line({paths.begin(), paths.begin() + static_cast<ptrdiff_t>(named)});
  return named == paths.size() ? text : concat(text, " and ", paths.size() - named, " more");
}

void say_undo_report(const workspace::ApplyReport& report, const std::string& sandbox) {
  constexpr size_t kMostRestoredNamed = 20;
  Strings files = report.restored;
  std::ranges::sort(files);
  files.erase(std::ranges::unique(files).begin(), files.end());
  say(concat("restored ", counted(report.files, "file"), files.empty() ? "" : ": ",
             name_a_few(files, kMostRestoredNamed)));
  say_details(report);
  if (!sandbox.empty()) say("the changes are back in the sandbox " + sandbox);
  if (!report.is_complete()) say("to try the rest again: redoubt undo " + report.id);
}

void say_report(const store::Host& host, const store::SandboxRecord& record,
                const workspace::ApplyReport& report) {
  say(concat("applied ", counted(report.files, "file")));
  say_details(report);
  const auto suggest = [&](const Strings& paths, std::string_view introduction) {
    if (paths.empty()) return;
    std::string line = "redoubt apply " + record.name;
    for (const std::string& path : paths) line += " --trust " + typed_path(host, record, path);
    say(introduction);
    say_more(line);
  };
  suggest(report.paths_to_trust,
          "your machine would run or obey what is held back. Once you have read it:");
  suggest(
      report.hidden_paths_to_trust,
      "copy what you need into your hidden files by hand. Only to replace them, secrets and all:");
  const std::string apply = "redoubt apply " + record.name;
  if (!report.branches_to_rewrite.empty()) {
    std::string line = apply;
    for (const std::string& branch : report.branches_to_rewrite)
      line += " --rewrite " + shell_word(branch);
    say("to take the sandbox's history in place of yours, which stays in git's reflog:");
    say_more(line);
  }
  if (!report.conflicts.empty()) {
    say("your version of each conflict stays. Merge them, or choose one:");
    if (report.has_conflicting_lines) {
      say_more(apply + " --markers          writes both, with conflict markers");
      say_more(apply + " --mergetool        runs your merge tool");
    }
    say_more(concat("redoubt discard ", record.name, " -- PATH          keeps yours"));
    say_more(apply + " --overwrite PATH   takes the sandbox's");
  }
}

}  // namespace redoubt::cli
