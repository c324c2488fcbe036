#pragma once

#include "approvals/question_key.h"
#include "base/json.h"
#include "policy/decision.h"

namespace redoubt::approvals {

// An action that waits at a gate. Most of its text is a sandbox's, to be escaped where it is shown.
struct Question {
  Subject subject;
  std::string summary;  // in the user's terms
  std::vector<policy::ApprovalReason> approval_reasons;
  Strings credentials;  // the names of the secrets that it would use
  std::string preview;
  std::string preview_title;  // what that is, such as "body, the first 16 KiB of 2 MiB"
  JsonObject request;         // the action as JSON, for a program
};

// A question as it is sent to an asker.
struct OpenQuestion {
  std::string id;
  std::string sandbox;
  std::string kind;
  std::string summary;
  Strings reasons;
  Strings credentials;
  std::string preview;
  std::string preview_title;
  std::string request;  // JSON
  policy::Scope widest = policy::Scope::kOnce;
  std::string grant;  // what an approval for the run, or for always, would cover
  std::string saves;  // the TOML that "always" would add to the user's policy
  // Likewise for an answer that is for reading only. Empty where the question takes none.
  std::string read_only_grant;
  std::string read_only_saves;
  std::string saved_for;  // the sandboxes for which a saved answer would count
  uint64_t waiting = 1;
  int64_t expires_ns = 0;
  // From the sandbox's record, where the question was found by a search of all sandboxes.
  std::string sandbox_id;
  std::string sandbox_about;

  static void fields(auto& self, auto& visit) {
    visit(self.id, self.sandbox, self.kind, self.summary, self.reasons, self.credentials,
          self.preview, self.preview_title, self.request, self.widest, self.grant, self.saves,
          self.read_only_grant, self.read_only_saves, self.saved_for, self.waiting,
          self.expires_ns);
  }
  JsonObject json() const;
  // The lines that tell a person which credentials the action uses and why it waits. They are not
  // yet escaped.
  Strings facts() const;
};

struct Answer {
  policy::Scope scope = policy::Scope::kNone;  // none: a denial
  std::string by;
  std::string reason;  // for the agent to read
  bool is_read_only = false;

  bool approves() const { return scope != policy::Scope::kNone; }
  static void fields(auto& self, auto& visit) {
    visit(self.scope, self.by, self.reason, self.is_read_only);
  }
};

// A preview of a tool's arguments or a body. Text is kept whole, and binary data is cut short.
std::string preview_text(std::string_view bytes);

}  // namespace redoubt::approvals
