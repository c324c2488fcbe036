#include "backend/diagnosis.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/unicode.h"

namespace redoubt::backend {
namespace {

using Enclosure = MachineFacts::Enclosure;

std::string first_line(const std::string& path) {
  return std::string(trim(cut(read_file(path).value_or(""), '\n').before));
}

std::pair<uint64_t, uint64_t> version_of(std::string_view release) {
  const Halves major = cut(release.substr(0, release.find_first_not_of("0123456789.")), '.');
  return {parse_unsigned(major.before).value_or(0),
          parse_unsigned(cut(major.after, '.').before).value_or(0)};
}

std::string find_distribution() {
  for (const std::string& line : split(read_file("/etc/os-release").value_or(""), '\n')) {
    if (line.starts_with("ID=")) return replace_all(line.substr(3), "\"", "");
  }
  return {};
}

Enclosure find_enclosure() {
  const Environment environment = current_environment();
  if (environment.contains("REDOUBT_SANDBOX")) return Enclosure::kRedoubt;
  if (environment.contains("KUBERNETES_SERVICE_HOST")) return Enclosure::kKubernetes;
  if (file_status("/run/.containerenv")) return Enclosure::kPodman;
  return file_status("/.dockerenv") ? Enclosure::kDocker : Enclosure::kNone;
}

bool has_containers_profile(const MachineFacts& machine) {
  const std::string& profile = machine.apparmor_profile;
  return profile.starts_with("docker-") || profile.starts_with("containers-") ||
         profile.starts_with("cri-");
}

bool is_restricted_by_apparmor(const MachineFacts& machine) {
  return !machine.is_root && machine.apparmor_restricts_namespaces &&
         !machine.apparmor_profile.starts_with("redoubt") && !has_containers_profile(machine);
}

// Never --privileged, which would make the container itself a way to the host.
std::string container_fix(Enclosure enclosure) {
  const std::string_view settings =
      enclosure == Enclosure::kKubernetes
          ? "give the pod hostUsers: false, and the container procMount: Unmasked and seccomp and "
            "AppArmor profiles of type Unconfined"
      : enclosure == Enclosure::kPodman
          ? "start the container with --security-opt seccomp=unconfined --security-opt "
            "apparmor=unconfined --security-opt label=disable --security-opt unmask=ALL"
          : "start the container with --security-opt seccomp=unconfined --security-opt "
            "apparmor=unconfined --security-opt systempaths=unconfined";
  return concat("run redoubt on the host, or ", settings,
                " (that weakens the container, so do not be root in it)");
}

Error with_cause(Error error, std::string_view cause, std::string fix) {
  if (!error.message.ends_with(cause)) error.message += concat("; ", cause);
  error.fix = std::move(fix);
  return error;
}

}  // namespace

MachineFacts MachineFacts::observe() {
  utsname names{};
  uname(&names);
  return {.release = names.release,
          .distribution = find_distribution(),
          .program = real_path("/proc/self/exe").value_or("redoubt"),
          .enclosure = find_enclosure(),
          .is_root = geteuid() == 0,
          .apparmor_profile = first_line("/proc/self/attr/current"),
          .apparmor_restricts_namespaces =
              first_line("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1",
          .bans_user_namespaces = first_line("/proc/sys/kernel/unprivileged_userns_clone") == "0"};
}

bool MachineFacts::has_old_kernel() const {
  return version_of(release) < version_of(kOldestKernel);
}

int MachineFacts::wsl_version() const {
  if (release.ends_with("-Microsoft")) return 1;
  return has_text(release, "-microsoft-") ? 2 : 0;
}

std::string_view MachineFacts::enclosure_name() const {
  constexpr std::string_view kNames[] = {"", "Docker", "Podman", "Kubernetes",
                                         "a sandbox of redoubt's"};
  return kNames[static_cast<size_t>(enclosure)];
}

std::string MachineFacts::newer_kernel_fix() const {
  if (wsl_version() == 1) return "in Windows, run: wsl --set-version DISTRIBUTION 2; wsl --update";
  if (wsl_version() == 2) return "in Windows, run: wsl --update; wsl --shutdown";
  const std::string wanted = concat("Linux ", kOldestKernel, " or later");
  // A container's distribution says nothing of its kernel.
  if (enclosure != Enclosure::kNone) return "run the container on a host with " + wanted;
  if (distribution == "ubuntu" && version_of(release) == version_of("5.15"))
    return "on Ubuntu 22.04: sudo apt install linux-generic-hwe-22.04, and restart";
  if (distribution == "debian") return "upgrade to Debian 12 or later";
  return "boot " + wanted;
}

Error diagnose_filter_failure(const MachineFacts& machine, Error error) {
  // EBUSY: a process's seccomp filters may have only one listener, and WSL's init has installed
  // one.
  if (machine.wsl_version() != 2 || error.errno_value != EBUSY) return error;
  return with_cause(
      error, "with mirrored networking, WSL takes the one seccomp listener that Linux allows",
      "in Windows, set networkingMode=nat under [wsl2] in %UserProfile%\\.wslconfig, and run: "
      "wsl --shutdown. If it is nat already, " +
          error.fix);
}

Error diagnose(const MachineFacts& machine, Error error) {
  const int code = error.errno_value;
  const bool is_refused = code == EPERM || code == EACCES;
  const bool is_unknown = code == ENOSYS || code == EINVAL;
  if (machine.enclosure == Enclosure::kRedoubt && (code == EPERM || code == ENOSYS))
    return with_cause(error, "sandboxes do not nest", "run redoubt outside this sandbox");
  if (machine.wsl_version() == 1)
    return with_cause(error, "WSL 1 has no Linux kernel", machine.newer_kernel_fix());
  if (is_unknown && machine.has_old_kernel()) {
    return with_cause(
        error, concat("this is Linux ", machine.release, ", and redoubt needs ", kOldestKernel),
        machine.newer_kernel_fix());
  }
  if (is_refused && is_restricted_by_apparmor(machine)) {
    return with_cause(
        error, "AppArmor restricts user namespaces on this system",
        concat("sudo ", shell_word(machine.program), " doctor --install-apparmor-profile"));
  }
  const bool is_containers_doing =
      machine.enclosure != Enclosure::kNone &&
      (code == EPERM || code == ENOSYS || (code == EACCES && has_containers_profile(machine)));
  if (is_refused && machine.bans_user_namespaces && !machine.is_root) {
    error.fix = "sudo sysctl kernel.unprivileged_userns_clone=1";
  } else if (is_containers_doing) {
    return with_cause(error, concat("redoubt is running inside ", machine.enclosure_name()),
                      container_fix(machine.enclosure));
  } else if (code == EAGAIN || code == ENOMEM) {
    error.fix = "end some processes, or raise the limits on processes and memory";
  } else if (error.fix.empty()) {
    error.fix = concat("use Linux ", kOldestKernel,
                       " or later, outside any container or chroot that forbids user namespaces "
                       "and mounts in them");
  }
  return error;
}

}  // namespace redoubt::backend
