#include "backend/diagnosis.h"

#include <gtest/gtest.h>

namespace redoubt::backend {
namespace {

using Enclosure = MachineFacts::Enclosure;

std::string said(const MachineFacts& machine, int code) {
  const Error error = diagnose(machine, {.message = "a step failed", .errno_value = code});
  return concat(error.message, " | ", error.fix);
}

TEST(MachineFacts, TellsAnOldKernelByItsNumber) {
  for (const char* release : {"4.19.0-26-amd64", "5.4.0", "5.18.19", "5.9", "5.15.0-91-generic"})
    EXPECT_TRUE(MachineFacts{.release = release}.has_old_kernel()) << release;
  for (const char* release : {"5.19.0", "5.19-rc1", "6.1.0-18-amd64", "6.0", "10.0.1"})
    EXPECT_FALSE(MachineFacts{.release = release}.has_old_kernel()) << release;
}

TEST(Diagnosis, GivesEachOldKernelItsOwnWayToANewOne) {
  const std::pair<MachineFacts, const char*> cases[] = {
      {{.release = "4.4.0-19041-Microsoft"}, "wsl --set-version"},
      {{.release = "5.15.153.1-microsoft-standard-WSL2", .distribution = "ubuntu"}, "wsl --update"},
      {{.release = "5.15.0-91-generic", .distribution = "ubuntu"}, "linux-generic-hwe-22.04"},
      {{.release = "5.10.0-28-amd64", .distribution = "debian"}, "Debian 12"},
      {{.release = "5.10.0", .distribution = "debian", .enclosure = Enclosure::kDocker},
       "on a host with Linux 5.19"},
      {{.release = "4.18.0-513.el8"}, "boot Linux 5.19"}};
  for (const auto& [machine, fix] : cases) {
    EXPECT_PRED2(has_text, said(machine, EINVAL), fix);
    EXPECT_PRED2(has_text, said(machine, ENOSYS), fix);
  }
  EXPECT_FALSE(has_text(said({.release = "6.6.87.2-microsoft-standard-WSL2"}, EINVAL), "wsl"));
}

TEST(Diagnosis, BlamesATakenSeccompListenerOnMirroredNetworkingOnlyUnderWsl) {
  const Error taken{.message = "cannot install the seccomp filter: Device or resource busy",
                    .fix = "leave the container",
                    .errno_value = EBUSY};
  const MachineFacts wsl{.release = "6.6.87.2-microsoft-standard-WSL2"};
  EXPECT_PRED2(has_text, diagnose_filter_failure(wsl, taken).message, "with mirrored networking");
  EXPECT_PRED2(has_text, diagnose_filter_failure(wsl, taken).fix, "networkingMode=nat");
  EXPECT_EQ(diagnose_filter_failure({.release = "6.8.0-31-generic"}, taken).fix, taken.fix);
  // Another step's EBUSY, whatever its message says.
  EXPECT_FALSE(has_text(diagnose(wsl, taken).message, "mirrored"));
}

TEST(Diagnosis, BlamesAppArmorOnlyWhereItsProfileWouldHelp) {
  const MachineFacts ubuntu{.release = "6.8.0-31-generic",
                            .program = "/opt/my tools/redoubt",
                            .apparmor_profile = "unconfined",
                            .apparmor_restricts_namespaces = true};
  EXPECT_PRED2(has_text, said(ubuntu, EACCES),
               "| sudo '/opt/my tools/redoubt' doctor --install-apparmor-profile");
  MachineFacts with_profile = ubuntu;
  with_profile.apparmor_profile = "redoubt (unconfined)";
  MachineFacts as_root = ubuntu;
  as_root.is_root = true;
  MachineFacts in_docker = ubuntu;
  in_docker.apparmor_profile = "docker-default (enforce)";
  in_docker.enclosure = Enclosure::kDocker;
  for (const MachineFacts& machine : {with_profile, as_root, in_docker})
    EXPECT_FALSE(has_text(said(machine, EACCES), "install-apparmor-profile"));
  EXPECT_PRED2(has_text, said(in_docker, EACCES), "inside Docker");
}

TEST(Diagnosis, GivesEachKindOfContainerItsOwnSettings) {
  for (const auto& [enclosure, fix] : {std::pair{Enclosure::kDocker, "systempaths=unconfined"},
                                       std::pair{Enclosure::kPodman, "unmask=ALL"},
                                       std::pair{Enclosure::kKubernetes, "procMount: Unmasked"},
                                       std::pair{Enclosure::kRedoubt, "do not nest"}}) {
    const MachineFacts machine{.release = "6.1.0", .enclosure = enclosure};
    EXPECT_PRED2(has_text, said(machine, EPERM), fix);
    EXPECT_FALSE(has_text(said(machine, EPERM), "privileged"));
    EXPECT_FALSE(has_text(said(machine, ENOMEM), fix));
  }
}

TEST(Diagnosis, NamesACauseOnce) {
  const MachineFacts machine{.release = "5.4.0"};
  const Error once = diagnose(machine, {.message = "a step failed", .errno_value = ENOSYS});
  EXPECT_EQ(diagnose(machine, once).message, once.message);
}

}  // namespace
}  // namespace redoubt::backend
