#include "base/json.h"
#include "base/report.h"
#include "base/unicode.h"
#include "client/sandboxes.h"
#include "frontends/cli/command.h"

namespace redoubt::cli {
namespace {

using client::Update;
using client::Updated;

// Revocations come first, so that one command can swap a wide rule for a narrow one.
Result<Update> read_update(const Arguments& arguments) {
  using enum policy::RuleEdit::Kind;
  Update request{.reload = arguments.has("reload"),
                 .publish = arguments.all("publish"),
                 .unpublish = arguments.all("unpublish")};
  for (const policy::RuleEdit::Kind kind : {kRevoke, kAllow, kAllowIrreversible, kAllowPush}) {
    for (const std::string& text : arguments.all(policy::RuleEdit{kind}.flag())) {
      TRY(policy::rules_of({kind, text}));
      request.edits.push_back({kind, text});
    }
  }
  if (request.reload || !request.edits.empty() || !request.publish.empty() ||
      !request.unpublish.empty())
    return request;
  return fail("there is nothing to update",
              "give --allow, --revoke, --publish, --unpublish or --reload");
}

std::string updated_json(const std::string& name, const Updated& done) {
  JsonObject json;
  json.text("name", name).texts("added", done.added).texts("removed", done.removed);
  json.texts("published", done.published)
      .texts("unpublished", done.unpublished)
      .number("approvals_cleared", static_cast<int64_t>(done.approvals_cleared))
      .number("requests_ended", static_cast<int64_t>(done.requests_ended));
  return json.texts("needs_restart", done.needs_restart).str() + "\n";
}

std::string updated_text(const Updated& done) {
  std::string text;
  for (const std::string& line : done.removed) text += concat("- ", printable(line), "\n");
  for (const std::string& line : done.added) text += concat("+ ", printable(line), "\n");
  for (const std::string& ports : done.unpublished) {
    text += concat("- port ", cut(ports, ':').after,
                   " is no longer at localhost:", cut(ports, ':').before, "\n");
  }
  for (const std::string& ports : done.published) {
    text +=
        concat("+ port ", cut(ports, ':').after, " is at localhost:", cut(ports, ':').before, "\n");
  }
  if (text.empty()) text = "no rule has changed\n";
  if (done.approvals_cleared > 0)
    text += concat("cleared ", counted(done.approvals_cleared, "approval"), " for this run\n");
  if (done.requests_ended > 0)
    text += concat("ended ", counted(done.requests_ended, "open request"), "\n");
  return text;
}

Result<int> update(const store::Host& host, const Arguments& arguments) {
  const Update request = TRY(as_bad_input(read_update(arguments)));
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  const client::LiveSandbox sandbox = TRY(as_bad_input(
      arguments.words.empty() ? sandboxes.find_running_here() : sandboxes.find(arguments.word(0))));
  const Updated done = TRY(sandbox.update(request));
  TRY(print(arguments.has("json") ? updated_json(sandbox.name(), done) : updated_text(done)));
  for (const std::string& notice : done.notices) say(notice);
  if (done.needs_restart.empty()) return 0;
  say("these take effect only when the sandbox is started again:");
  for (const std::string& line : done.needs_restart) say_more(line);
  return kRefusedStatus;
}

}  // namespace

Command update_command() {
  return {
      "update",
      "[NAME] [OPTIONS]",
      "Change the rules of a running sandbox, or publish a port of it.",
      {.options = {{"allow", "RULE", "add a rule, written as for run", true},
                   {"allow-irreversible", "RULE",
                    "as --allow, and without asking about what cannot be undone", true},
                   {"allow-push", "'REPO REF...'", "allow git pushes to these refs", true},
                   {"revoke", "RULE",
                    "take away what this rule would allow, and all approvals for the run", true},
                   {"publish", "[HOSTPORT:]PORT", "show a server of the sandbox on your loopback",
                    true},
                   {"unpublish", "HOSTPORT", "withdraw a published port, and close its connections",
                    true},
                   {"reload", "", "read the policy files again"},
                   {"json", "", "print what has changed as JSON"}},
       .most_words = 1},
      update,
      {"update --allow 'GET docs.python.org'", "update box --revoke registry.npmjs.org",
       "update box --publish 5173", "update box --reload"}};
}

}  // namespace redoubt::cli
