#pragma once

#include "builder/session.h"
#include "client/command_pump.h"

namespace redoubt::builder {

// The sandbox of one RUN or one download. It is stopped and deleted with this object, or when this
// process dies.
class StepSandbox {
 public:
  static Result<std::unique_ptr<StepSandbox>> start(const Session& session,
                                                    const client::RunRequest& request);
  StepSandbox(const StepSandbox&) = delete;
  StepSandbox& operator=(const StepSandbox&) = delete;
  ~StepSandbox() { finish(); }

  const std::string& id() const { return tied_.sandbox.id(); }

  // With no input, and its output going to the observer.
  Result<client::ExecOutcome> run_shown(const Strings& command);
  // `on_wait` is called now and then. If it fails, the command is killed.
  Result<client::ExecOutcome> run(const client::ExecRequest& request, client::CommandIo io,
                                  const std::function<Result<>()>& on_wait = {});

  // Stops it, and tells the observer of its traffic.
  const journal::Traffic& finish();

 private:
  StepSandbox(Observer& observer, client::TiedSandbox tied)
      : observer_(observer), tied_(std::move(tied)) {}
  void tick();

  Observer& observer_;
  client::TiedSandbox tied_;
  EventLoop loop_;
  std::unique_ptr<Observer::Attendant> attendant_;
  std::optional<journal::Traffic> traffic_;
};

}  // namespace redoubt::builder
