#include "builder/step_sandbox.h"

#include "client/final_traffic.h"

namespace redoubt::builder {

Result<std::unique_ptr<StepSandbox>> StepSandbox::start(const Session& session,
                                                        const client::RunRequest& request) {
  client::TiedSandbox tied = TRY(session.sandboxes().create_tied(request));
  std::unique_ptr<StepSandbox> sandbox(new StepSandbox(session.observer(), std::move(tied)));
  sandbox->attendant_ = TRY(session.observer().attend(sandbox->tied_.sandbox, sandbox->loop_));
  sandbox->tick();
  return sandbox;
}

void StepSandbox::tick() {
  loop_.after(client::kCallerCheckMs, [this] { tick(); });
}

Result<client::ExecOutcome> StepSandbox::run_shown(const Strings& command) {
  const auto show = [this](std::string_view bytes) -> Result<> {
    attendant_->on_output(bytes);
    return {};
  };
  return run({.command = command, .streams = {.errors_join_output = true}},
             {.output = {.write = show}});
}

Result<client::ExecOutcome> StepSandbox::run(const client::ExecRequest& request,
                                             client::CommandIo io,
                                             const std::function<Result<>()>& on_wait) {
  client::Execution execution = TRY(tied_.sandbox.start(request));
  client::CommandPump pump(loop_, execution, std::move(io));
  while (!pump.result()) {
    loop_.turn();
    const Result<> waited = on_wait && !pump.result() ? on_wait() : Result<>();
    if (!waited) pump.abandon(waited.error());
  }
  return *pump.result();
}

const journal::Traffic& StepSandbox::finish() {
  if (traffic_) return *traffic_;
  attendant_.reset();
  // Should this fail, the tie still ends it.
  traffic_ = client::stop_for_traffic(tied_.sandbox).value_or(journal::Traffic());
  observer_.on_traffic(*traffic_, id());
  return *traffic_;
}

}  // namespace redoubt::builder
