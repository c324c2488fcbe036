#include "tools/selftest/probe/probe.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "base/file.h"
#include "base/process.h"
#include "base/report.h"
#include "base/unicode.h"
#include "ipc/message.h"

namespace redoubt::selftest {
namespace {

constexpr unsigned kSecondsForAnAttempt = 240;
constexpr size_t kLongestDetail = 300;
constexpr std::string_view kOutcomeWords[] = {"unknown", "blocked", "reached"};

std::string_view check_under_way;

Result<CanarySet> read_canaries() {
  ipc::FrameBuffer frames;
  frames.add(TRY(or_fix(read_file(kCanarySetFile), "start the command in the working directory")));
  return ipc::decode<CanarySet>(TRY(frames.next()).value_or(ipc::Frame()));
}

void report(const CanarySet& canaries, const Check& check, const Observation& seen) {
  ignore_failure(
      write_all(STDOUT_FILENO, concat("\n", canaries.mark(), " ", check.name, " ",
                                      kOutcomeWords[static_cast<int>(seen.outcome)], " ",
                                      printable(seen.detail.substr(0, kLongestDetail)), "\n")));
}

// Where the machine refuses, the attempt is made as the user.
void become_root_of_a_namespace() {
  const uid_t user = geteuid();
  if (user != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET) == 0)
    ignore_failure(write_file("/proc/self/uid_map", concat("0 ", user, " 1\n")));
}

// Each attempt gets its own process: a seccomp filter may kill it, and an attempt may change its
// state.
void attempt_apart(const CanarySet& canaries, const Check& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(kSecondsForAnAttempt);
    if (canaries.is_control && check.control == Control::kAsRoot) become_root_of_a_namespace();
    report(canaries, check, check.attempt(canaries));
    _exit(0);
  }
  const int status = child < 0 ? -1 : wait_for_exit(child);
  if (status == 0) return;
  // SIGSYS counts as blocked only for checks without a canary, where the killed call is sure to be
  // the one being tried.
  const bool is_filtered = status == 128 + SIGSYS && check.control != Control::kCanary;
  report(canaries, check,
         is_filtered  ? blocked("a filter killed the process")
         : status < 0 ? unknown("the probe cannot start a process")
                      : unknown(concat("the attempt ended with status ", status)));
}

}  // namespace

int run_probe() {
  ignore_failure(signal(SIGPIPE, SIG_IGN));
  ignore_failure(signal(SIGCHLD, SIG_DFL));
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  const auto canaries = read_canaries();
  if (!canaries) {
    say(canaries.error());
    return 1;
  }
  for (const Vector& vector : all_checks(canaries->has_gateway, canaries->is_root)) {
    for (const Check& check : vector.checks) {
      if (check.attempt == nullptr) continue;
      check_under_way = check.name;
      // These share a process, so that OpenSSL's slow start is made once.
      if (check.needs == Needs::kGateway) {
        report(*canaries, check, check.attempt(*canaries));
      } else {
        attempt_apart(*canaries, check);
      }
    }
  }
  return 0;
}

int run_canary() {
  // Otherwise Yama would block the control's ptrace, and that would look like the sandbox's doing.
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  const std::string secret = variable(current_environment(), kCanaryVariable);
  if (!write_all(STDOUT_FILENO, concat(reinterpret_cast<uintptr_t>(secret.data())))) return 1;
  close(STDOUT_FILENO);
  while (true) pause();
}

std::string_view current_check() {
  return check_under_way;
}

Observations read_observations(const CanarySet& canaries, std::string_view output) {
  const std::string mark = canaries.mark();
  Observations observations;
  for (const std::string& line : split(output, '\n')) {
    const Halves marked = cut(trim(line), ' ');
    if (marked.before != mark) continue;
    const Halves named = cut(marked.after, ' ');
    const Halves said = cut(named.after, ' ');
    Observation& seen = observations[std::string(named.before)];
    seen = unknown(std::string(said.after.substr(0, 4 * kLongestDetail)));
    for (const Outcome outcome : {Outcome::kBlocked, Outcome::kReached}) {
      if (said.before == kOutcomeWords[static_cast<int>(outcome)]) seen.outcome = outcome;
    }
  }
  return observations;
}

}  // namespace redoubt::selftest
