#include "frontends/cli/run_summary.h"

#include <algorithm>

#include "base/report.h"
#include "base/unicode.h"
#include "base/units.h"
#include "frontends/cli/help/slips.h"
#include "frontends/cli/review_output.h"
#include "policy/token_count.h"

namespace redoubt::cli {
namespace {

constexpr int kSummaryVersion = 1;
constexpr size_t kMostNamed = 5;
constexpr size_t kLongestQuote = 200;

void say_reading(const journal::Traffic::Reading& reading) {
  if (reading.requests + reading.over_budget == 0) return;
  say({.message = concat("read ", counted(reading.sites, "site"), ", and spent ",
                         format_bytes(reading.spent_bytes), " of the read budget of ",
                         format_bytes(reading.budget_bytes),
                         reading.over_budget > 0 ? ", which ran out" : ""),
       .fix =
           reading.over_budget > 0 ? "to allow more, raise network.read_budget in a policy" : ""});
}

std::string reading_json(const journal::Traffic::Reading& reading) {
  JsonObject json;
  json.number("sites", static_cast<int64_t>(reading.sites));
  json.number("requests", static_cast<int64_t>(reading.requests));
  json.number("spent_bytes", static_cast<int64_t>(reading.spent_bytes));
  json.number("budget_bytes", static_cast<int64_t>(reading.budget_bytes));
  return json.flag("ran_out", reading.over_budget > 0).str();
}

void say_tokens(const journal::Traffic::Tokens& tokens, const std::string& name) {
  using policy::format_token_count;
  if (tokens.total() == 0 && !tokens.limit) return;
  Strings parts = {format_token_count(tokens.input) + " in"};
  if (tokens.cached > 0) parts[0] += concat(" (", format_token_count(tokens.cached), " cached)");
  parts.push_back(format_token_count(tokens.output) + " out");
  if (tokens.estimated > 0) parts.push_back(format_token_count(tokens.estimated) + " estimated");
  say(concat(format_token_count(tokens.total()),
             tokens.limit ? " of " + format_token_count(*tokens.limit) : "", " model tokens used",
             tokens.total() > 0 ? ": " + join(parts, ", ") : ""));
  if (tokens.estimated > 0)
    say_more("a call with no usage is charged the most that it could use; see redoubt log " + name);
}

std::string tokens_json(const journal::Traffic::Tokens& tokens) {
  JsonObject json;
  const auto add = [&](std::string_view key, uint64_t count) {
    json.number(key, static_cast<int64_t>(count));
  };
  add("used", tokens.total());
  add("input", tokens.input);
  add("cached", tokens.cached);
  add("output", tokens.output);
  add("estimated", tokens.estimated);
  if (tokens.limit) add("limit", *tokens.limit);
  return json.str();
}

std::vector<Error> notices_of(const client::Ending& ending) {
  std::vector<Error> notices = ending.traffic.notices.all();
  for (Error& notice : ending.notices.all()) notices.push_back(std::move(notice));
  return notices;
}

void say_kept_home(const store::KeptReport& kept) {
  if (const std::string saved = kept.describe_saved(); !saved.empty())
    say("kept for the next run: " + saved);
  if (const std::string waiting = kept.describe_waiting(); !waiting.empty())
    say("kept only if you apply: its changes to " + waiting);
  for (const std::string& warning : kept.brief_warnings()) say(warning);
}

}  // namespace

void say_refusals(const journal::Traffic& traffic, const std::string& name) {
  // One refusal for each reason comes first.
  std::vector<const journal::Traffic::Refusal*> named;
  std::vector<const journal::Traffic::Refusal*> repeats;
  for (const journal::Traffic::Refusal& refusal : traffic.refusals) {
    const auto has_its_reason = [&](const auto* other) { return other->reason == refusal.reason; };
    (std::ranges::any_of(named, has_its_reason) ? repeats : named).push_back(&refusal);
  }
  named.insert(named.end(), repeats.begin(), repeats.end());
  for (size_t i = 0; i < std::min(named.size(), kMostNamed); ++i) {
    const journal::Traffic::Refusal& refusal = *named[i];
    say_more(concat("refused", refusal.count > 1 ? concat(" ", refusal.count, " times") : "", ": ",
                    refusal.reason.substr(0, kLongestQuote)));
    if (!refusal.remedy.empty() && refusal.remedy.size() <= kLongestQuote)
      say_more("  to allow: " + refusal.remedy);
  }
  if (traffic.refusals.size() > kMostNamed) say_more("for the other refusals: redoubt log " + name);
}

void say_cause(const client::Ending& ending, const Strings& command) {
  constexpr int kNotFound = 127;
  if (!ending.cause) return;
  say(ending.status == kNotFound ? explain_missing_program(*ending.cause, command) : *ending.cause);
}

void say_summary(const client::RunOutcome& outcome) {
  const journal::Traffic& traffic = outcome.ending.traffic;
  Strings parts;
  if (outcome.files_changed > 0)
    parts.push_back(counted(outcome.files_changed, "file") + " changed");
  if (outcome.commits > 0) parts.push_back(counted(outcome.commits, "new commit"));
  if (parts.empty() && outcome.has_changes) parts.emplace_back("changes to review");
  if (traffic.allowed + traffic.refused > 0) {
    parts.push_back(
        concat(counted(traffic.allowed, "request"), " allowed, ", traffic.refused, " refused"));
  }
  if (!parts.empty()) say(join(parts, "; "));
  say_refusals(traffic, outcome.record.name);
  say_reading(traffic.reading);
  say_tokens(traffic.tokens, outcome.record.name);
  for (const Error& notice : notices_of(outcome.ending)) say(notice);
  if (!outcome.live_apply.empty())
    say("its changes were applied as it ran; to take them all back: redoubt undo " +
        outcome.live_apply);
  if (outcome.ending.sync_notice) say("during the run, " + outcome.ending.sync_notice->message);
  for (const std::string& work : outcome.elsewhere) say("the sandbox also has " + work);
  say_kept_home(outcome.kept_home);
  if (!outcome.hidden.empty()) say("hidden from the sandbox: " + name_a_few(outcome.hidden));
  if (!outcome.tracked.empty()) {
    say("warning: git tracks these, so the sandbox could read them: " +
        name_a_few(outcome.tracked));
  }
}

std::string summary_json(const store::State& state, const client::RunOutcome& outcome, int status) {
  const client::Ending& ending = outcome.ending;
  const auto count = [](uint64_t value) { return static_cast<int64_t>(value); };
  Strings refusals;
  for (const journal::Traffic::Refusal& refusal : ending.traffic.refusals) {
    JsonObject json;
    json.text("reason", refusal.reason).text("remedy", refusal.remedy);
    refusals.push_back(json.number("count", count(refusal.count)).str());
  }
  JsonObject json;
  json.number("version", kSummaryVersion).text("sandbox", outcome.record.name);
  json.number("exit", status).number("command_exit", ending.status);
  if (ending.cause) json.text("reason", ending.cause->message);
  json.number("files_changed", count(outcome.files_changed))
      .number("commits", count(outcome.commits));
  json.number("allowed", count(ending.traffic.allowed))
      .number("refused", count(ending.traffic.refused));
  json.raw("refusals", json_array(refusals)).texts("hidden", outcome.hidden);
  if (const auto& reading = ending.traffic.reading; reading.requests + reading.over_budget > 0)
    json.raw("reading", reading_json(reading));
  json.raw("tokens", tokens_json(ending.traffic.tokens));
  Strings notices;
  for (const Error& notice : notices_of(ending))
    notices.push_back(JsonObject().text("reason", notice.message).text("remedy", notice.fix).str());
  json.raw("notices", json_array(notices));
  const store::KeptReport& kept = outcome.kept_home;
  JsonObject home;
  home.flag("conversation", kept.conversation_files > 0).texts("memory", kept.memory);
  home.number("cache_bytes", count(kept.cache_bytes)).texts("waiting_memory", kept.waiting_memory);
  json.raw("kept_home", home.texts("warnings", kept.warnings).str());
  json.text("journal", state.directory().path_of(concat("journals/", outcome.record.id, ".jsonl")));
  return printable(json.str()) + "\n";
}

void say_next_steps(const store::SandboxRecord& record, bool was_live) {
  say(was_live ? "these changes wait for you. Next:" : "your project is untouched so far. Next:");
  for (const char* command : {"diff", "apply", "discard"})
    say_more(concat("redoubt ", command, " ", record.name));
}

}  // namespace redoubt::cli
