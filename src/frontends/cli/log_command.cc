#include <unistd.h>

#include "base/report.h"
#include "client/sandboxes.h"
#include "exporter/exporter.h"
#include "frontends/cli/command.h"
#include "journal/listing.h"
#include "journal/reader.h"
#include "journal/traffic/spool_recovery.h"
#include "journal/verify.h"
#include "terminal/prompt.h"

namespace redoubt::cli {
namespace {

constexpr useconds_t kFollowPauseUs = 100'000;

Result<int> verify(const client::Sandboxes& sandboxes, const std::string& id) {
  const auto running = [&] { return sandboxes.is_running(id); };
  const journal::Verification found =
      TRY(located(journal::verify_journal(sandboxes.state().directory(), id, running),
                  "the journal does not verify"));
  say("the journal verifies: " + counted(found.records, "record"));
  if (found.crashes > 0) {
    say_more(concat("redoubt was killed or crashed ",
                    found.crashes > 1 ? concat(found.crashes, " times, last ") : "",
                    "after record ", found.crashed_after, "; no record was changed or lost"));
  }
  return 0;
}

// All that has been written so far. False once nobody reads it.
Result<bool> show_records(journal::JournalReader& reader, journal::JournalListing& listing,
                          const terminal::Pager& pager) {
  std::string text;
  while (const auto line = TRY(reader.next())) {
    text += listing.add(*line);
    if (text.size() > 64 * kKiB && !TRY(pager.write(std::exchange(text, {})))) return false;
  }
  return pager.write(text);
}

Result<journal::JournalListing::Format> format_of(const Arguments& arguments) {
  using enum journal::JournalListing::Format;
  if (!arguments.has("json")) return arguments.has("otlp") ? kOtlp : kTimeline;
  if (arguments.has("otlp"))
    return fail_input("--json and --otlp are two formats", "give one of them");
  return kJson;
}

Result<int> send(const store::Host& host, const Arguments& arguments) {
  if (arguments.options.size() > 1 || !arguments.words.empty())
    return fail_input("--send is for all journals, and prints no records", "give it alone");
  const store::State state = TRY(store::State::open(host));
  journal::collect_spools(state.directory());
  say(concat("the collector has all records; ", TRY(exporter::send_outbox(state.directory())),
             " were sent now"));
  return 0;
}

Result<int> log(const store::Host& host, const Arguments& arguments) {
  if (arguments.has("send")) return send(host, arguments);
  if (arguments.has("verify") && arguments.options.size() > 1) {
    return fail_input("--verify prints no records", "give it alone");
  }
  const auto format = TRY(format_of(arguments));
  journal::RecordFilter filter =
      TRY(journal::RecordFilter::parse(arguments.all("type"), arguments.all("verdict")));
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  const std::string id = TRY(sandboxes.find_journal(arguments.word(0)));
  if (arguments.has("verify")) return verify(sandboxes, id);

  journal::JournalReader reader =
      TRY(journal::JournalReader::open(sandboxes.state().directory(), id));
  journal::JournalListing listing(id, format, std::move(filter));
  const bool follows = arguments.has("follow");
  const terminal::Pager pager(host.environment,
                              format == journal::JournalListing::Format::kTimeline && !follows);
  while (true) {
    const bool running = sandboxes.is_running(id);
    if (!TRY(show_records(reader, listing, pager))) return 0;
    if (!TRY(pager.write(listing.flush(running))) || !running || !follows) return 0;
    usleep(kFollowPauseUs);
  }
}

}  // namespace

Command log_command() {
  return {
      "log",
      "[NAME] [OPTIONS]",
      "Show a sandbox's tool calls, commands and requests.",
      {.options = {{"json", "", "print the records as JSON, one to a line"},
                   {"otlp", "", "print the records as OpenTelemetry logs, in JSON"},
                   {"type", "TYPE", "only records of this type, such as exec, net or model", true},
                   {"verdict", "VERDICT", "only records with this verdict: allow or deny", true},
                   {"follow", "", "go on until the run ends"},
                   {"verify", "", "check that no record was changed, added or removed"},
                   {"send", "", "send the administrator's collector what it has not got"}},
       .most_words = 1},
      log,
      {"log", "log work --follow", "log --type request --verdict deny"}};
}

}  // namespace redoubt::cli
