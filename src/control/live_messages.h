#pragma once

#include "control/control_messages.h"
#include "control/exec_request.h"
#include "ipc/job_messages.h"

// The other conversations on a control socket. Each has a connection of its own, whose first
// message carries the version, and needs no lock.
namespace redoubt::control_protocol {

// Answered by Started, and then by the init's JobStopped and last by Ended. Meanwhile the client
// may send the init's SteerJob, and CloseOutput. If it hangs up first, the job is killed.
struct Execute {
  static constexpr uint8_t kType = 15;
  int version = kControlVersion;
  control::ExecRequest request;
  std::string streams;  // the bytes of the request's StreamPlan
  init_protocol::JobKind kind = init_protocol::JobKind::kCommand;
  uint64_t offset = 0;
  uint64_t length = UINT64_MAX;
  static void fields(auto& self, auto& visit) {
    visit(self.version, self.request, self.streams, self.kind, self.offset, self.length);
  }
};

// The StreamEnds that the plan calls for are passed with it, in their order.
struct Started {
  static constexpr uint8_t kType = 16;
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// The reader of descriptor 1 or 2 has gone, and the job is to get SIGPIPE.
struct CloseOutput {
  static constexpr uint8_t kType = 20;
  int descriptor = 0;
  static void fields(auto& self, auto& visit) { visit(self.descriptor); }
};

struct Ended {
  static constexpr uint8_t kType = 21;
  control::ExecOutcome outcome;
  static void fields(auto& self, auto& visit) { visit(self.outcome); }
};

// The supervisor hangs up once the sandbox has ended.
struct Stop {
  static constexpr uint8_t kType = 22;
  int version = kControlVersion;
  static void fields(auto& self, auto& visit) { visit(self.version); }
};

// Ties the sandbox's life to this connection: it is stopped when the client hangs up. The
// supervisor echoes the message.
struct Tie {
  static constexpr uint8_t kType = 23;
  int version = kControlVersion;
  static void fields(auto& self, auto& visit) { visit(self.version); }
};

// Asks the supervisor to start a fork of this sandbox with the same options. Answered by Started,
// with the channel on which the new supervisor says Ready, or with none if this sandbox is not
// long-lived.
struct StartFork {
  static constexpr uint8_t kType = 24;
  int version = kControlVersion;
  std::string name;
  static void fields(auto& self, auto& visit) { visit(self.version, self.name); }
};

// From a client that will show the sandbox's questions on its terminal until it hangs up. The
// supervisor echoes it at once, and again whenever the questions change.
struct Attend {
  static constexpr uint8_t kType = 26;
  int version = kControlVersion;
  static void fields(auto& self, auto& visit) { visit(self.version); }
};

// From a new supervisor to whoever started it.
struct Ready {
  static constexpr uint8_t kType = 25;
  std::string id;
  static void fields(auto& self, auto& visit) { visit(self.id); }
};

}  // namespace redoubt::control_protocol
