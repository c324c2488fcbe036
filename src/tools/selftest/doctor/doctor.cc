#include "tools/selftest/doctor/doctor.h"

#include "backend/diagnosis.h"
#include "base/file.h"
#include "confine/id_map.h"
#include "confine/landlock.h"
#include "confine/owner_access.h"
#include "profiles/users_policy.h"
#include "tools/selftest/doctor/trials.h"
#include "tools/selftest/doctor/virtualisation.h"

namespace redoubt::selftest {
namespace {

using enum Finding::State;

constexpr const char* kNoSandbox = "no sandbox can start";

Finding needed(std::string_view name, const Result<>& tried, std::string detail,
               std::string effect = kNoSandbox) {
  if (tried) return {name, kPresent, std::move(detail)};
  return {name, kBlocking, tried.error().message, std::move(effect), tried.error().fix};
}

// The kernel's features decide, so an old version number alone blocks nothing.
Finding kernel(const backend::MachineFacts& machine) {
  std::string detail = "Linux " + machine.release;
  if (machine.wsl_version() != 0) detail += concat(", under WSL ", machine.wsl_version());
  if (!machine.enclosure_name().empty()) detail += concat(", inside ", machine.enclosure_name());
  if (!machine.has_old_kernel()) return {"kernel", kPresent, detail};
  return {"kernel", kLacking, detail,
          concat("it is older than ", backend::kOldestKernel, ", the oldest that is supported"),
          machine.newer_kernel_fix()};
}

Finding landlock(const backend::MachineFacts& machine) {
  const Result<int> version = confine::landlock_version();
  if (!version) return needed("Landlock", Failure(backend::diagnose(machine, version.error())), "");
  if (*version > 0) return {"Landlock", kPresent, concat("version ", *version)};
  const std::string others(trim(read_file("/sys/kernel/security/lsm").value_or("")));
  return {"Landlock", kLacking, "the kernel does not have it, or has it turned off",
          "writes are confined by the mounts alone, and each run says so",
          machine.wsl_version() != 0 || machine.has_old_kernel()
              ? machine.newer_kernel_fix()
              : concat("boot a kernel that has CONFIG_SECURITY_LANDLOCK, with lsm=landlock,",
                       others.empty() ? "THE-OTHERS-IN-USE" : others)};
}

Finding overlay(const TrialRun& run) {
  if (run.start["workspace_mode"].text() != "copy")
    return {"overlay", kPresent, "the state directory can hold a layer"};
  std::string detail = "it cannot be mounted";
  for (const std::string& line : split(run.notices, '\n')) {
    if (has_text(line, "overlay")) detail = cut(line, ' ').after;
  }
  const bool is_loaded = has_text(read_file("/proc/filesystems").value_or(""), "\toverlay\n");
  return {"overlay", kLacking, detail, "each run copies the project, which is slow for a large one",
          is_loaded ? "set REDOUBT_HOME to a directory on ext4, XFS or Btrfs (in a container, on a "
                      "volume)"
                    : "sudo modprobe overlay"};
}

std::string cgroup_fix(const backend::MachineFacts& machine) {
  if (machine.enclosure != backend::MachineFacts::Enclosure::kNone)
    return "limit the container itself, or delegate a cgroup to it";
  if (!is_directory("/run/systemd/system")) {
    return machine.wsl_version() != 0
               ? "put systemd=true under [boot] in /etc/wsl.conf, and run wsl --shutdown in Windows"
               : "start redoubt alone in a version 2 cgroup that is delegated to you";
  }
  if (!file_status("/sys/fs/cgroup/cgroup.controllers"))
    return "boot with systemd.unified_cgroup_hierarchy=1";
  return "use a login session (not su or sudo -u); if this remains, put Delegate=cpu memory pids "
         "under [Service] with: sudo systemctl edit user@.service";
}

Finding cgroups(const backend::MachineFacts& machine, const TrialRun& run) {
  struct Limit {
    const char* key;
    const char* flag;
    const char* without;
  };
  constexpr Limit kLimits[] = {{"memory", "--memory", "a hostile process can get round --memory"},
                               {"pids", "--pids", "--pids is an rlimit"},
                               {"millicpus", "--cpus", "--cpus must be a whole number"}};
  Strings mechanisms;
  Strings effects;
  for (const Limit& limit : kLimits) {
    const std::string& by = run.start["limits"][limit.key]["by"].text();
    mechanisms.push_back(concat(limit.flag, " by ", by.empty() ? "nothing" : by));
    if (!by.starts_with("cgroup") && by != "systemd") effects.emplace_back(limit.without);
  }
  if (effects.empty()) return {"cgroups", kPresent, join(mechanisms, ", ")};
  return {"cgroups", kLacking, join(mechanisms, ", "), join(effects, "; "), cgroup_fix(machine)};
}

Finding git(const store::Host& host) {
  const std::string path = find_program("git", variable(host.environment, "PATH"));
  if (!path.empty()) return {"git", kPresent, path};
  return {"git", kLacking, "it is not on PATH",
          "in a repository, apply holds every change back and brings no commits",
          "install git, as with: sudo apt install git"};
}

Finding subordinate_ids() {
  const auto ids = confine::find_id_map();
  const auto tried =
      ids.and_then([](const confine::IdMap&) { return confine::OwnerAccess::open(); });
  if (tried) return {"subordinate ids", kPresent, concat("65,536 from ", ids->users.first)};
  return {"subordinate ids", kLacking, tried.error().message, "a container has no --root",
          tried.error().fix};
}

void add_trial_run(const store::Host& host, const backend::MachineFacts& machine,
                   std::vector<Finding>& findings) {
  auto run = try_sandbox(host, {"--memory=1GiB", "--pids=256", "--cpus=1"});
  if (!run) run = try_sandbox(host, {});
  // On an old kernel, redoubt can fail before it has started anything.
  if (!run && run.error().errno_value == ENOSYS)
    run = Failure(backend::diagnose(machine, run.error()));
  findings.push_back(needed("trial sandbox", run.map([](const TrialRun&) {}), "it ran a command"));
  if (run) {
    findings.insert(findings.end(), {overlay(*run), cgroups(machine, *run)});
  } else {
    for (const char* name : {"overlay", "cgroups"})
      findings.push_back({name, kUntried, "it takes a sandbox that starts"});
  }
}

}  // namespace

std::vector<Finding> examine_machine(const store::Host& host) {
  const backend::MachineFacts machine = backend::MachineFacts::observe();
  const Result<> namespaces = try_namespaces();
  std::vector<Finding> findings = {kernel(machine),
                                   needed("user namespaces", namespaces, "you can create them")};
  if (namespaces) {
    findings.push_back(needed("mounts", try_kernel_filesystems(), "/proc and /dev can be made"));
    findings.push_back(needed("nftables", try_redirect(), "connections can be sent to the gateway",
                              "no sandbox can have a network"));
  } else {
    for (const char* name : {"mounts", "nftables"})
      findings.push_back({name, kUntried, "it takes a user namespace"});
  }
  findings.push_back(needed("seccomp", try_seccomp(), "the filter can be installed"));
  findings.push_back(landlock(machine));
  add_trial_run(host, machine, findings);
  findings.push_back(
      needed("your policy",
             profiles::load_users_policy(host, "", {}).map([](const policy::LoadedPolicy&) {}),
             "it has no errors"));
  findings.push_back(git(host));
  findings.push_back(subordinate_ids());
  for (Finding& finding : examine_virtualisation(machine)) findings.push_back(std::move(finding));
  return findings;
}

}  // namespace redoubt::selftest
