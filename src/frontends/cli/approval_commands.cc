// approvals, approve and deny: answering a sandbox's questions from another terminal.
#include <algorithm>

#include "base/report.h"
#include "base/unicode.h"
#include "client/sandboxes.h"
#include "frontends/cli/command.h"

namespace redoubt::cli {
namespace {

constexpr size_t kPreviewLinesInList = 6;
constexpr size_t kLineWidthInList = 160;

// What each of the wider answers would allow, and for which sandboxes.
Strings wider_answers(const approvals::OpenQuestion& question) {
  if (question.grant.empty()) return {};
  const bool may_save = question.widest == policy::Scope::kAlways;
  Strings lines = {
      concat(may_save ? "--run or --always" : "--run", " would allow ", question.grant)};
  if (!question.read_only_grant.empty()) {
    lines.back() += ", with any method";
    lines.push_back("with --read-only, just " + question.read_only_grant);
  }
  if (may_save) lines.push_back("--always would count for " + question.saved_for);
  return lines;
}

std::string describe_saving(std::string_view flags, const std::string& toml) {
  if (toml.empty()) return {};
  std::string text = concat("    ", flags, " would add to your policy:\n");
  for (const std::string& line : split(toml, '\n')) text += concat("      ", printable(line), "\n");
  return text;
}

std::string describe(const approvals::OpenQuestion& question, bool in_full) {
  const std::string& about = question.sandbox_about;
  std::string text = concat(question.id, "  ", printable(question.summary),
                            "\n    in:   ", printable(question.sandbox),
                            about.empty() ? "" : concat(" (", printable(about), ")"), "\n");
  for (const Strings& lines : {question.facts(), wider_answers(question)}) {
    for (const std::string& line : lines) text += concat("    ", printable(line), "\n");
  }
  if (in_full) {
    text += describe_saving("--always", question.saves);
    text += describe_saving("--always --read-only", question.read_only_saves);
  }
  if (question.waiting > 1) text += concat("    ", question.waiting - 1, " more wait behind it\n");
  if (!question.preview_title.empty()) text += concat("    ", question.preview_title, ":\n");
  const Strings lines = split(question.preview, '\n');
  bool is_cut = !in_full && lines.size() > kPreviewLinesInList;
  for (size_t i = 0; i < lines.size() && (in_full || i < kPreviewLinesInList); ++i) {
    is_cut = is_cut || (!in_full && lines[i].size() > kLineWidthInList);
    text += concat("    | ", printable(lines[i].substr(0, in_full ? SIZE_MAX : kLineWidthInList)),
                   "\n");
  }
  return is_cut ? concat(text, "    for the rest: redoubt approvals ", question.id, "\n") : text;
}

Result<int> approvals(const store::Host& host, const Arguments& arguments) {
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  client::QuestionListing listing = TRY(sandboxes.questions());
  for (const Error& error : listing.unreachable) say(error);
  const std::string id = arguments.word(0);
  for (const approvals::OpenQuestion& question : listing.suspended) {
    say(concat("the question ", question.id, " waits in ", question.sandbox,
               ", which is suspended; resume it with fg"));
    if (question.id == id) return 1;
  }
  std::erase_if(listing.questions, [&](const auto& open) { return !id.empty() && open.id != id; });
  if (!id.empty() && listing.questions.empty())
    return fail(concat("no question ", id, " is open"), "see what waits with: redoubt approvals");
  Strings texts;
  for (const approvals::OpenQuestion& question : listing.questions)
    texts.push_back(arguments.has("json") ? printable(question.json().str())
                                          : describe(question, !id.empty()));
  TRY(print(arguments.has("json") ? json_array(texts) + "\n" : join(texts, "\n")));
  if (texts.empty() && listing.suspended.empty() && !arguments.has("json"))
    say("nothing is waiting for an answer");
  return 0;
}

Result<approvals::OpenQuestion> give(const store::Host& host, const Arguments& arguments,
                                     policy::Scope scope) {
  if (arguments.words.empty())
    return fail_input("name the question to answer", "see their ids with: redoubt approvals");
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  return sandboxes.answer(arguments.word(0),
                          {scope, "cli", arguments.value("reason"), arguments.has("read-only")});
}

Result<int> approve(const store::Host& host, const Arguments& arguments) {
  if (arguments.has("run") && arguments.has("always"))
    return fail_input("--run and --always contradict each other", "give one of them");
  const policy::Scope unsaved = arguments.has("run") ? policy::Scope::kRun : policy::Scope::kOnce;
  const policy::Scope scope = arguments.has("always") ? policy::Scope::kAlways : unsaved;
  const approvals::OpenQuestion question = TRY(give(host, arguments, scope));
  say("approved: " + question.summary);
  const std::string& grant = arguments.has("read-only") ? question.read_only_grant : question.grant;
  if (scope == policy::Scope::kRun) say_more("and for the rest of the run, " + grant);
  if (scope == policy::Scope::kAlways) {
    say_more("and saved in your policy, " + grant);
    say_more("for " + question.saved_for);
  }
  return 0;
}

Result<int> deny(const store::Host& host, const Arguments& arguments) {
  say("denied: " + TRY(give(host, arguments, policy::Scope::kNone)).summary);
  return 0;
}

}  // namespace

Command approvals_command() {
  return {"approvals",
          "[ID] [OPTIONS]",
          "List the actions that wait for your answer, or show one in full.",
          {.options = {{"json", "", "print them as JSON"}}, .most_words = 1},
          approvals,
          {"approvals", "approvals 5c1e09ab"}};
}

Command approve_command() {
  return {"approve",
          "ID [OPTIONS]",
          "Allow an action that waits; once, unless you say more.",
          {.options = {{"run", "", "also allow its like, for the rest of that run"},
                       {"always", "",
                        "also allow its like from now on, as redoubt approvals shows; this is "
                        "saved in your policy"},
                       {"read-only", "",
                        "with --run or --always: allow only GET and HEAD at that host"}},
           .most_words = 1},
          approve,
          {"approve 5c1e09ab", "approve 5c1e09ab --run", "approve 5c1e09ab --always --read-only"}};
}

Command deny_command() {
  return {"deny",
          "ID [OPTIONS]",
          "Refuse an action that waits.",
          {.options = {{"reason", "TEXT", "tell the agent why"}}, .most_words = 1},
          deny,
          {"deny 5c1e09ab --reason 'open a pull request instead'"}};
}

}  // namespace redoubt::cli
