// What is worked out before any system call: the order of mounts, and the cgroups' settings.

#include <gtest/gtest.h>

#include "backend/container/cgroup.h"
#include "backend/container/process_table.h"
#include "backend/launch_plan.h"

namespace redoubt::backend {
namespace {

Result<Strings> checked_targets(const Strings& targets) {
  std::vector<Mount> mounts;
  mounts.reserve(targets.size());
  for (const std::string& target : targets) mounts.push_back({.target = target});
  Strings ordered;
  for (const Mount& mount : TRY(check_layout(mounts))) ordered.push_back(mount.target);
  return ordered;
}

TEST(LaunchPlan, ParentsAreMountedBeforeTheirChildren) {
  EXPECT_EQ(checked_targets({"/a/b/c", "/dev/shm", "/a-b", "/a", "/a/b"}).value(),
            (Strings{"/a", "/a-b", "/a/b", "/a/b/c", "/dev/shm"}));
}

TEST(LaunchPlan, NothingGoesOverTheRootOrTheKernelsFilesystems) {
  for (const char* target :
       {"/", "/proc", "/proc/sys", "/sys/fs", "/dev", "/dev/shmem", "/a/../proc", "a", "/a/", ""}) {
    EXPECT_FALSE(checked_targets({target})) << target;
  }
  EXPECT_FALSE(checked_targets({"/a", "/b", "/a"}));
  EXPECT_TRUE(checked_targets({"/process", "/dev/shm/a"}));
}

TEST(Cgroups, EachLimitIsWrittenInTheFormOfItsVersion) {
  const policy::Limits limits{.memory_bytes = 4096, .pids = 10, .millicpus = 1500};
  EXPECT_EQ(control_settings("memory", limits, 2),
            (ControlSettings{{"memory.max", "4096"}, {"memory.swap.max", "0"}}));
  EXPECT_EQ(control_settings("memory", limits, 1),
            (ControlSettings{{"memory.limit_in_bytes", "4096"},
                             {"memory.memsw.limit_in_bytes", "4096"}}));
  EXPECT_EQ(control_settings("pids", limits, 2), (ControlSettings{{"pids.max", "11"}}));
  EXPECT_EQ(control_settings("cpu", limits, 2), (ControlSettings{{"cpu.max", "150000 100000"}}));
  EXPECT_EQ(control_settings("cpu", limits, 1),
            (ControlSettings{{"cpu.cfs_period_us", "100000"}, {"cpu.cfs_quota_us", "150000"}}));
  EXPECT_TRUE(control_settings("memory", {.pids = 10}, 2).empty());
}

TEST(Cgroups, OurOwnIsFoundInAHybridHierarchy) {
  const MountTable mounts = {
      {.root = "/", .point = "/cg/cpuset", .type = "cgroup", .options = {"cpuset"}},
      {.root = "/", .point = "/cg/cpu", .type = "cgroup", .options = {"cpu", "cpuacct"}},
      {.root = "/", .point = "/cg/unified", .type = "cgroup2"}};
  const char* membership = "3:cpuset:/other\n2:cpu,cpuacct:/job\n0::/user.slice/a:b.scope\n";
  EXPECT_EQ(cgroup_directory(membership, mounts, "cpu"), "/cg/cpu/job");
  EXPECT_EQ(cgroup_directory(membership, mounts, ""), "/cg/unified/user.slice/a:b.scope");
  EXPECT_EQ(cgroup_directory(membership, mounts, "memory"), "");
}

TEST(Cgroups, AContainersMountShowsOnlyItsPartOfTheHierarchy) {
  const MountTable mounts = {{.root = "/docker/1", .point = "/cg", .type = "cgroup2"}};
  EXPECT_EQ(cgroup_directory("0::/docker/1/job\n", mounts, ""), "/cg/job");
  EXPECT_EQ(cgroup_directory("0::/docker/12\n", mounts, ""), "");
}

TEST(Cgroups, OneOutsideOurCgroupNamespaceIsNotUsed) {
  EXPECT_EQ(
      cgroup_directory("0::/../job\n", {{.root = "/", .point = "/cg", .type = "cgroup2"}}, ""), "");
}

TEST(ProcessTable, AProcessNameCannotPassForAField) {
  const char* status = "Name:\tPPid: 9\nPPid:\t4\nNStgid:\t700\t2\nRssAnon:\t  128 kB\n";
  EXPECT_EQ(process_field(status, "PPid"), 4U);
  EXPECT_EQ(process_field(status, "NStgid"), 2U);
  EXPECT_EQ(process_field(status, "RssAnon"), 128U);
  EXPECT_EQ(process_field(status, "Missing"), 0U);
}

}  // namespace
}  // namespace redoubt::backend
