#pragma once

#include "control/control_messages.h"

// The tools gate: an MCP front end has the supervisor judge and record a message before it is
// forwarded.
namespace redoubt::control_protocol {

// Answered at once by Judged. If that says to wait, a second Judged follows. Hanging up withdraws
// the question.
struct Judge {
  static constexpr uint8_t kType = 32;
  enum class Matter : uint8_t {
    kCall,     // of a wrapped server's tool, which asks unless a rule names it
    kOwnCall,  // of one of redoubt's, which does not
    kRequest,  // a server's own, for which it has a grant
    kChange,   // to a pinned list of tools
    kMessage,  // one that is malformed or out of place, and so has a refusal
  };
  int version = kControlVersion;
  Matter matter = Matter::kCall;
  std::string server;
  Strings names;        // the tool, the method, or the tools that have changed
  std::string details;  // the arguments or parameters as JSON, or the changes as text
  std::string refusal;  // where the front end has refused it already, and it is only to be recorded
  static void fields(auto& self, auto& visit) {
    visit(self.version, self.matter, self.server, self.names, self.details, self.refusal);
  }
};

struct Judged {
  static constexpr uint8_t kType = 33;
  enum class Verdict : uint8_t { kDeny, kAllow, kWait };
  Verdict verdict = Verdict::kDeny;
  std::string reason;

  bool allows() const { return verdict == Verdict::kAllow; }
  static void fields(auto& self, auto& visit) { visit(self.verdict, self.reason); }
};

}  // namespace redoubt::control_protocol
