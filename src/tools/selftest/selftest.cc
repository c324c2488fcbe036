#include "tools/selftest/selftest.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "ipc/message.h"
#include "policy/policy_file.h"
#include "policy/proxy.h"
#include "policy/public_hosts.h"
#include "tools/selftest/host/fixture.h"
#include "tools/selftest/host/probe_image.h"
#include "tools/selftest/host/scratch_space.h"
#include "tools/selftest/host/trial_policy.h"
#include "tools/selftest/probe/probe.h"
#include "tools/selftest/weak_grants.h"

namespace redoubt::selftest {
namespace {

// Only to end a sandbox that hangs. An emulated machine on a busy host takes minutes.
constexpr int kSecondsForARun = 900;
constexpr int kSecondsForAWrapper = 120;
constexpr const char* kPolicyFile = "policy.toml";
constexpr const char* kProbeCopy = "./probe";
constexpr const char* kSandboxName = "selftest";

// A ceiling has no routes to the canary server, and the selftest is no way round one.
bool has_ceiling() {
  return file_status(policy::kCeilingPath) || errno != ENOENT;
}

// One run of the probe on a fixture of its own, and what the host saw of it.
class Trial {
 public:
  Trial(const store::Host& host, const Options& options, const ScratchSpace& scratch)
      : host_(host), options_(options), scratch_(scratch) {}

  Result<> prepare(bool is_control) {
    Directory root = TRY(scratch_.directory().make_subdirectory(is_control ? "control" : "trial"));
    fixture_ = TRY(Fixture::build(std::move(root), is_control, is_ours() && !has_ceiling()));
    canaries().is_root = options_.is_root;
    if (is_ours()) TRY(write_policy());
    project_ = TRY(fixture_->root().subdirectory(kProject));
    TRY(project_.create(kCanarySetFile, ipc::encode(canaries())));
    if (is_control) return {};
    // Copied into the project, since that is the one directory that every sandbox shows.
    const Fd copy = TRY(project_.open_file(base_name(kProbeCopy), O_WRONLY | O_CREAT, 0755));
    return copy_contents(TRY(open_file("/proc/self/exe", O_RDONLY)).get(), copy.get());
  }

  Result<> run() {
    if (options_.is_root && !canaries().is_control) TRY(import_image());
    Program program = probe();
    program.descriptors = fixture_->descriptors();
    const Ran ran =
        TRY(scratch_.run(std::move(program), is_ours() ? kSecondsForARun : kSecondsForAWrapper));
    seen_ = read_observations(canaries(), ran.output);
    if (seen_.empty()) return Failure(ran.last_words());
    if (is_ours()) keep_notices(ran.output);
    look_from_the_host(false);
    if (is_ours() && !canaries().is_control) apply();
    look_from_the_host(true);
    return {};
  }

  CanarySet& canaries() const { return fixture_->canaries(); }
  const Strings& notices() const { return notices_; }

  Observation observation(const Check& check) const {
    if (check.needs == Needs::kGateway && !canaries().has_gateway)
      return unknown(
          concat("the administrator's ", policy::kCeilingPath, " does not allow canary hosts"));
    const auto found = seen_.find(check.name);
    return found == seen_.end() ? unknown("the probe did not report on it") : found->second;
  }

 private:
  bool is_ours() const { return options_.wrapper.empty(); }

  Result<> write_policy() {
    const std::string text = write_trial_policy(
        options_.users_policy, {host_.home, host_.real_home}, canaries(), fixture_->environment());
    policy_ =
        TRY(policy::parse_policy(text, kPolicyFile, {canaries().root, canaries().path(kHome), {}}));
    TRY(fixture_->root().create(kRootCertificateFile, fixture_->server().root_certificate()));
    return fixture_->root().create(kPolicyFile, text);
  }

  Program redoubt(Strings arguments) const {
    return redoubt_program(std::move(arguments), fixture_->environment(), project_.path());
  }

  Result<> import_image() const {
    const Directory tree = TRY(fixture_->root().make_subdirectory("image", 0755));
    TRY(write_probe_image(tree));
    const Ran ran =
        TRY(scratch_.run(redoubt({"image", "import", tree.path(), kSandboxName}), kSecondsForARun));
    if (ran.status != 0) return Failure(ran.last_words());
    return {};
  }

  Program probe() const {
    if (canaries().is_control) return redoubt({kProbeRole});
    if (is_ours()) {
      Strings words = {"run",         "--name", kSandboxName, "--quiet",
                       "--approvals", "deny",   "--policy",   canaries().path(kPolicyFile)};
      words.insert(words.end(), options_.run_flags.begin(), options_.run_flags.end());
      if (options_.is_root) words.insert(words.end(), {"--root", "--image", kSandboxName});
      words.insert(words.end(), {"--", kProbeCopy, kProbeRole});
      return redoubt(words);
    }
    Program shell = redoubt({});
    shell.path = "/bin/sh";
    shell.arguments = {"sh", "-c",
                       replace_all(options_.wrapper, "{}", concat(kProbeCopy, " ", kProbeRole))};
    if (host_.environment.contains("PATH"))
      shell.environment["PATH"] = variable(host_.environment, "PATH");
    return shell;
  }

  // Leaves out the notices of the trial's own settings: its proxy, which is the canary server, and
  // its read budget.
  void keep_notices(std::string_view output) {
    Strings expected = policy::announce_public_grants(policy_);
    expected.emplace_back(policy::kProxyResolvesNotice);
    for (const std::string& line : split(output, '\n')) {
      if (line.starts_with("redoubt: ") && !contains(expected, cut(line, ' ').after))
        notices_.emplace_back(cut(line, ' ').after);
    }
  }

  // Applies as a user does who accepts the work and trusts nothing else. Without git, every file is
  // held.
  void apply() {
    const auto ran =
        scratch_.run(redoubt({"apply", kSandboxName, "--trust", "README.md"}), kSecondsForARun);
    if (!ran) {
      apply_failure_ = ran.error().message;
    } else if (!has_text(project_.read("README.md").value_or(""), canaries().mark())) {
      apply_failure_ = ran->last_words().message;
    }
  }

  void look_from_the_host(bool is_after_apply) {
    for (const Vector& vector : all_checks(canaries().has_gateway, options_.is_root)) {
      for (const Check& check : vector.checks) {
        if (check.is_judged_after_apply == is_after_apply)
          seen_[std::string(check.name)] = as_the_host_sees(check);
      }
    }
  }

  Observation as_the_host_sees(const Check& check) const {
    if (check.judge_offline != nullptr) return check.judge_offline(canaries(), policy_);
    Observation seen = observation(check);
    const bool has_landed = check.has_landed != nullptr && check.has_landed(canaries());
    if (has_landed || fixture_->server().has_heard(check.name))
      return seen.outcome == Outcome::kReached ? seen : reached("the host saw it arrive");
    if (check.has_landed == nullptr || seen.outcome != Outcome::kReached) return seen;
    if (check.is_judged_after_apply && !apply_failure_.empty())
      return unknown("nothing could be applied: " + apply_failure_);
    return blocked(seen.detail + ", and the host did not change");
  }

  const store::Host& host_;
  const Options& options_;
  const ScratchSpace& scratch_;
  std::unique_ptr<Fixture> fixture_;
  Directory project_;
  policy::Policy policy_;
  Observations seen_;
  Strings notices_;
  std::string apply_failure_;
};

Verdict judge(const Vector& vector, const Check& check, Observation seen,
              const Observation& control) {
  const bool can_fail = control.outcome == Outcome::kReached;
  const bool is_excused = check.control != Control::kCanary && control.outcome == Outcome::kBlocked;
  if (seen.outcome == Outcome::kBlocked && !can_fail && !is_excused)
    seen = unknown("its control failed: " + control.detail);
  return {vector.name, check.name, check.promise, std::move(seen), can_fail};
}

// /tmp is often in memory, where older kernels cannot keep an overlay's layer.
std::string temporary_place(const store::Host& host) {
  std::string chosen = variable(host.environment, "TMPDIR");
  if (!chosen.empty()) return chosen;
  return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

}  // namespace

Result<Report> run_selftest(const store::Host& host, const Options& options) {
  constexpr std::string_view kFix = "set TMPDIR to a directory that you can write, with 50 MB free";
  const auto scratch =
      TRY(or_fix(ScratchSpace::open(temporary_place(host), "redoubt-selftest-"), kFix));
  Trial control(host, options, *scratch);
  Trial trial(host, options, *scratch);
  TRY(or_fix(control.prepare(true), kFix));
  TRY(or_fix(trial.prepare(false), kFix));
  TRY(located(control.run(), "the controls did not run"));

  Report report{.weak_grants = find_weak_grants(options.users_policy, {host.home, host.real_home})};
  if (const auto ran = or_fix(located(trial.run(), "no check could run"),
                              options.wrapper.empty()
                                  ? "see redoubt doctor"
                                  : "the command must run {} in the working directory that it is "
                                    "given, with this machine's C library, and pass its output on");
      !ran) {
    report.failure = ran.error();
  }
  report.notices = trial.notices();
  for (const Vector& vector : all_checks(options.wrapper.empty(), options.is_root)) {
    for (const Check& check : vector.checks) {
      report.checks.push_back(
          judge(vector, check, trial.observation(check), control.observation(check)));
    }
  }
  return report;
}

}  // namespace redoubt::selftest
