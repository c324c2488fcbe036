// The supervisor is the process that the user started. It stays outside, and owns the journal, the
// secrets and the approvals. It has one event loop; threads only copy streams and look names up.
// When it ends, however it does, the kernel kills the init, and with that the whole sandbox.
#include "supervisor/supervisor.h"

#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/report.h"
#include "base/units.h"
#include "base/version.h"
#include "confine/capabilities.h"
#include "control/control_socket.h"
#include "journal/delivery.h"
#include "journal/traffic/spool_recovery.h"
#include "policy/describe.h"
#include "supervisor/askers.h"
#include "supervisor/console.h"
#include "supervisor/control_server.h"
#include "supervisor/egress/gateway_process.h"
#include "supervisor/egress/publishing.h"
#include "supervisor/signal_catcher.h"
#include "supervisor/watchdog.h"

namespace redoubt::supervisor {
namespace {

constexpr int kKilledStatus = 128 + SIGKILL;
constexpr int64_t kCheckpointMs = 5000;
constexpr std::string_view kResourceFix =
    "end some processes, or raise the limits on processes, memory and open files";

std::string limits_json(const policy::Limits& limits, const backend::LimitMechanisms& mechanisms) {
  JsonObject json;
  const auto add = [&](const char* name, std::optional<uint64_t> value, const std::string& by) {
    if (value)
      json.raw(name,
               JsonObject().number("value", static_cast<int64_t>(*value)).text("by", by).str());
  };
  add("memory", limits.memory_bytes, mechanisms.memory);
  add("pids", limits.pids.value_or(backend::kDefaultMaxProcesses), mechanisms.pids);
  add("millicpus", limits.millicpus, mechanisms.cpus);
  add("disk", limits.disk_bytes, "watchdog (best effort)");
  add("journal", limits.journal_bytes, "supervisor");
  add("timeout_ms", limits.timeout_ms, "timer");
  add("tokens", limits.tokens, "gateway");
  return json.str();
}

JsonObject start_record(const Supervised& run) {
  const store::SandboxRecord& record = run.sandbox.record();
  JsonObject fields;
  fields.number("version", journal::kJournalVersion)
      .text("name", record.name)
      .text("id", record.id);
  fields.text("redoubt", kVersion)
      .text("backend", run.backend.name())
      .text("workspace", record.project);
  fields.extend(run.workspace_facts)
      .texts("command", run.detached != nullptr ? Strings() : run.start.command);
  fields.raw("policy", policy::policy_json(run.policy))
      .raw("protections", run.backend.protections().str());
  return fields.raw("limits", limits_json(run.policy.limits, run.backend.limit_mechanisms()));
}

class Supervisor {
 public:
  Supervisor(Supervised run, journal::JournalWriter journal)
      : run_(std::move(run)),
        recorder_(std::move(journal), run_.vault, run_.policy.limits),
        approvals_({loop_, run_.policy, run_.approvals.saved_grants, run_.sandbox.record().name,
                    [this](std::string_view type, const JsonObject& fields) {
                      return recorder_.record(type, fields);
                    },
                    [this](std::string text) { return run_.vault.redact(std::move(text)); }}),
        freezer_(run_.backend),
        terminals_(run_.policy, run_.state.directory(), run_.sandbox, recorder_),
        console_(loop_,
                 {.signal = [this](int number) { run_.backend.signal(number, true); },
                  .resume = [this](bool in_foreground) { run_.backend.resume(in_foreground); },
                  .freeze = [this] { return freezer_.freeze(); },
                  .release = [this] { freezer_.release(); }}),
        jobs_(job_parts()) {}

  Result<Ending> run() {
    const Fd signals = TRY(or_fix(catcher_.open(), kResourceFix));
    loop_.watch(signals.get(), [&] { take_signals(signals); });
    ToolGate tools(run_.policy, run_.vault, recorder_, approvals_);
    Fd listener = TRY(control::listen_for_control(run_.sandbox.directory()));
    auto publications = TRY(publish_ports(run_.policy.published, run_.backend.init_handle()));
    const auto askers =
        TRY(Askers::start({loop_, approvals_, run_.policy, run_.approvals, run_.sandbox.directory(),
                           run_.streams.has_terminal() ? &console_ : nullptr, is_long_lived()}));
    GatewayProcess gateway({loop_, run_.backend, run_.state.directory(), run_.sandbox.directory(),
                            run_.sandbox.record().id, run_.policy, run_.vault, recorder_,
                            approvals_, run_.egress});
    Updater updater({run_.running_policy, run_.backend, recorder_, approvals_, gateway, tools},
                    std::move(publications));
    const ControlServer control(std::move(listener),
                                {loop_, run_.backend, freezer_, tools, terminals_, jobs_, updater,
                                 askers->uses_terminals() ? &approvals_ : nullptr, run_.detached,
                                 [this](const Error& cause) { stop(cause); }});
    const Watchdog watchdog(loop_, run_.backend, run_.policy.limits, run_.sandbox.directory(),
                            is_long_lived() ? run_.backend.jobs() : nullptr,
                            [this](const Error& exceeded) { kill_for(kKilledStatus, exceeded); });
    TRY(run_.state.note_latest(run_.sandbox.record()));
    if (!recorder_.record("sandbox.start", start_record(run_)))
      return Failure(*recorder_.failure());

    if (auto started = start(); !started) {
      record_end({.status = kOwnFailureStatus, .cause = started.error()});
      return Failure(started.error());
    }
    run_.sandbox.unlock();
    const WorkspaceWatcher watcher(loop_, run_.watching, [this](const Error& notice) {
      if (has_ended_ ||
          !recorder_.record("workspace.sync", JsonObject().text("notice", notice.message)))
        return;
      say(notice);
      if (run_.streams.has_terminal()) ending_.sync_notice = notice;
    });
    while (!has_ended_ && !run_.backend.is_ready()) loop_.turn();
    jobs_.open();
    if (is_long_lived() && !has_ended_ && !run_.detached->on_ready(run_.sandbox.record().id))
      stop({.message = "the sandbox was stopped: the program that created it has ended"});
    while (!has_ended_) loop_.turn();
    jobs_.finish(ending_.cause.value_or(Error{.message = "the sandbox has ended"}));

    ending_.traffic = gateway.finish();
    ending_.traffic.tokens.limit = run_.policy.limits.tokens;
    freezer_.retire();
    if (auto shown = console_.finish(ending_.status); !shown)
      blame(kOwnFailureStatus, shown.error());
    if (ending_.status == 128 + SIGINT) ending_.interrupted = console_.interrupted();
    ending_.is_hurried = console_.is_hurried();
    record_end(ending_);
    if (const auto& failure = recorder_.failure()) blame(kOwnFailureStatus, *failure);
    return std::move(ending_);
  }

 private:
  bool is_long_lived() const { return run_.detached != nullptr; }

  JobManager::Parts job_parts() {
    const uint64_t idle_ms = is_long_lived() ? run_.detached->idle_timeout_ms : 0;
    const auto on_idle = [this, idle_ms] {
      stop({.message = "the sandbox was stopped: it was idle for " + format_milliseconds(idle_ms),
            .fix = "raise --idle-timeout"});
    };
    return {loop_,       *run_.backend.jobs(), run_.start, run_.shell,
            run_.policy, run_.vault,           recorder_,  idle_ms,
            on_idle};
  }

  Result<> start() {
    recorder_.on_failure([this] { kill_for(kOwnFailureStatus, *recorder_.failure()); });
    run_.start.has_terminal = run_.streams.has_terminal();
    if (run_.start.has_terminal) TRY(start_console());
    run_.start.in_foreground = console_.has_keyboard();
    if (const auto limit = run_.policy.limits.timeout_ms) {
      loop_.after(static_cast<int64_t>(*limit), [this, limit] { time_out(*limit); });
    }
    sign_from_time_to_time();
    TRY(run_.backend.start(
        is_long_lived() ? init_protocol::Start() : run_.start, loop_,
        {.on_exec =
             [this](const backend::ExecRecord& exec) {
               if (exec.is_32_bit) ending_.notices.note_32_bit_program(exec.exe);
               return recorder_.record_exec(exec);
             },
         .on_stopped = [this](int signal) { console_.on_command_stopped(signal); },
         .on_ended = [this](const auto& outcome) { take_outcome(outcome); }}));
    // The command's exec waits for the event loop, so the pipes can be connected meanwhile.
    return run_.start.has_terminal || is_long_lived() ? Result<>() : start_console();
  }

  Result<> start_console() {
    return or_fix(console_.start(run_.streams, run_.backend.take_streams(), terminals_.access()),
                  kResourceFix);
  }

  void sign_from_time_to_time() {
    loop_.after(kCheckpointMs, [this] {
      recorder_.checkpoint();
      sign_from_time_to_time();
    });
  }

  void take_signals(const Fd& signals) {
    SignalCatcher::take(signals, [this](int number, bool from_terminal) {
      if (number == SIGCHLD) {
        run_.backend.collect_children();
      } else if (!is_long_lived()) {
        if (!console_.take_signal(number, from_terminal)) relay(number, from_terminal);
      } else if (number == SIGTERM || number == SIGHUP || number == SIGINT) {
        stop({.message = "the sandbox was stopped by a signal"});
      }
    });
  }

  // A signal from the terminal was meant for the whole process group.
  void relay(int number, bool from_terminal) {
    run_.backend.signal(number, from_terminal || number == SIGHUP);
    if (number != SIGTERM && number != SIGHUP) return;
    run_.backend.resume(false);
    loop_.after(kTerminationGraceMs, [this, number] {
      kill_for(128 + number, {.message = "it did not end when it was told to"});
    });
  }

  void stop(const Error& cause, int status = 0) {
    console_.hurry();
    if (!is_long_lived()) return relay(SIGTERM, true);
    blame(status, cause);
    run_.backend.signal(SIGTERM, true);
    loop_.after(kTimeoutGraceMs, [this] { run_.backend.kill(); });
  }

  void time_out(uint64_t limit_ms) {
    if (is_long_lived()) {
      return stop(
          {.message = "the sandbox was stopped: it ran for its " + format_milliseconds(limit_ms),
           .fix = "raise --timeout"},
          kTimedOutStatus);
    }
    console_.hurry();
    if (has_ended_) return;
    blame(kTimedOutStatus,
          {.message = "the command was ended: it ran for its " + format_milliseconds(limit_ms),
           .fix = "raise --timeout"});
    run_.backend.signal(SIGTERM, true);
    run_.backend.resume(false);
    loop_.after(kTimeoutGraceMs, [this] { run_.backend.kill(); });
  }

  // The first cause is the one that counts.
  void blame(int status, const Error& cause) {
    if (ending_.cause) return;
    ending_.status = status;
    ending_.cause = cause;
    jobs_.close(cause);
  }

  void kill_for(int status, Error cause) {
    if (has_ended_) return;
    cause.message = "the sandbox was killed: " + cause.message;
    blame(status, cause);
    run_.backend.kill();
  }

  void take_outcome(const Result<init_protocol::Exited>& outcome) {
    has_ended_ = true;
    if ((!outcome || outcome->status != 0) && run_.backend.has_killed_for_memory()) {
      blame(outcome ? outcome->status : kKilledStatus,
            {.message =
                 concat("a process was killed: the sandbox took more than its ",
                        format_bytes(run_.policy.limits.memory_bytes.value_or(0)), " of memory"),
             .fix = "raise --memory"});
    }
    if (!outcome) {
      const bool vanished = outcome.error().is_hang_up();
      blame(kOwnFailureStatus, vanished
                                   ? Error{.message = "the sandbox's init was killed from outside"}
                                   : outcome.error());
    } else if (outcome->exec_error != 0) {
      blame(outcome->status, explain_exec_error(run_.start.command[0], outcome->exec_error));
    } else if (!ending_.cause) {
      ending_.status = outcome->status;
      ending_.notices.note_exit(outcome->status);
    }
  }

  void record_end(const Ending& ending) {
    JsonObject fields;
    fields.number("exit", ending.status);
    if (ending.cause) fields.text("reason", ending.cause->message);
    if (recorder_.record("sandbox.end", fields)) recorder_.checkpoint();
  }

  Supervised run_;
  SignalCatcher catcher_;
  EventLoop loop_;
  Recorder recorder_;
  approvals::Approvals approvals_;
  Freezer freezer_;
  TerminalGate terminals_;
  Console console_;
  JobManager jobs_;
  Ending ending_;
  bool has_ended_ = false;
};

}  // namespace

Result<Ending> supervise(Supervised run) {
  TRY(confine::hide_memory());
  journal::collect_spool(run.state.directory(), run.sandbox.record().id);
  journal::JournalWriter journal =
      TRY(or_fix(journal::JournalWriter::open(run.state.directory(), run.sandbox.record().id),
                 "set REDOUBT_HOME to a writable directory of your own"));
  const policy::Policy* ceiling = run.policy.ceiling.get();
  const journal::Delivery delivery =
      ceiling != nullptr && ceiling->collector
          ? TRY(journal::Delivery::begin(run.state.directory(), run.sandbox.record().id,
                                         *ceiling->collector))
          : journal::Delivery();
  return Supervisor(std::move(run), std::move(journal)).run();
}

}  // namespace redoubt::supervisor
