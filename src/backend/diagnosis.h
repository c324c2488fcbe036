#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"

// Why a machine refuses a sandbox, and what to do. `doctor` and a failing `run` both ask here.
namespace redoubt::backend {

constexpr std::string_view kOldestKernel = "5.19";

struct MachineFacts {
  enum class Enclosure : uint8_t { kNone, kDocker, kPodman, kKubernetes, kRedoubt };

  std::string release;       // as uname has it
  std::string distribution;  // ID in os-release
  std::string program;       // this one's path
  Enclosure enclosure = Enclosure::kNone;
  bool is_root = false;
  std::string apparmor_profile;  // of this process
  bool apparmor_restricts_namespaces = false;
  bool bans_user_namespaces = false;  // kernel.unprivileged_userns_clone is 0

  // It reads a few files, and so is for when something has failed.
  static MachineFacts observe();

  // Judges by the version number alone. A distribution may have backported what is needed.
  bool has_old_kernel() const;
  // 0 where this is not Windows.
  int wsl_version() const;
  std::string_view enclosure_name() const;
  std::string newer_kernel_fix() const;
};

// Adds to a failed step of a sandbox's set-up the cause that these facts suggest, and its remedy.
Error diagnose(const MachineFacts& machine, Error error);
// The same for the causes that only the installation of the seccomp filter has.
Error diagnose_filter_failure(const MachineFacts& machine, Error error);

}  // namespace redoubt::backend
