#pragma once

#include "control/control_messages.h"
#include "policy/rule_edits.h"

// The conversation of `redoubt update` on a control socket.
namespace redoubt::control_protocol {

// Answered by Updated once all of it is in force, or by Failed where nothing has changed.
struct Update {
  static constexpr uint8_t kType = 40;
  int version = kControlVersion;
  bool reload = false;
  std::vector<policy::RuleEdit> edits;
  Strings publish;  // as the flags have them
  Strings unpublish;
  static void fields(auto& self, auto& visit) {
    visit(self.version, self.reload, self.edits, self.publish, self.unpublish);
  }
};

struct Updated {
  static constexpr uint8_t kType = 41;
  Strings added;
  Strings removed;
  Strings published;  // each as HOSTPORT:PORT
  Strings unpublished;
  uint64_t approvals_cleared = 0;
  uint64_t requests_ended = 0;
  Strings needs_restart;  // the changed settings that a running sandbox cannot take
  Strings notices;
  static void fields(auto& self, auto& visit) {
    visit(self.added, self.removed, self.published, self.unpublished, self.approvals_cleared,
          self.requests_ended, self.needs_restart, self.notices);
  }
};

}  // namespace redoubt::control_protocol
