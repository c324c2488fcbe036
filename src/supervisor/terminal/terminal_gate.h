#pragma once

#include "control/terminal_messages.h"
#include "ipc/channel.h"
#include "store/stored_sandbox.h"
#include "supervisor/recorder.h"

namespace redoubt::supervisor {

// The supervisor's side of TerminalAccess, for its own terminal and for those of `redoubt exec`.
class TerminalGate {
 public:
  TerminalGate(const policy::Policy& policy, const Directory& state,
               const store::StoredSandbox& sandbox, Recorder& recorder)
      : policy_(policy), state_(state), sandbox_(sandbox), recorder_(recorder) {}
  TerminalGate(const TerminalGate&) = delete;
  TerminalGate& operator=(const TerminalGate&) = delete;
  // Removes the images.
  ~TerminalGate();

  terminal::TerminalAccess access();
  Result<> serve(const control_protocol::UseTerminal& request, ipc::Channel& client);

 private:
  terminal::TerminalGrants grants() const;
  Result<std::string> bring_image(const std::string& path, std::string_view bytes);
  Result<std::string> copy_image(const std::string& path, std::string_view bytes,
                                 JsonObject fields);
  void record(const terminal::TerminalEvent& event);

  const policy::Policy& policy_;
  const Directory& state_;
  const store::StoredSandbox& sandbox_;
  Recorder& recorder_;
  uint64_t image_bytes_ = 0;
};

}  // namespace redoubt::supervisor
