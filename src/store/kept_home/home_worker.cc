#include "store/kept_home/home_worker.h"

#include <unistd.h>

#include "base/path.h"
#include "confine/worker.h"
#include "store/kept_home/kept_home.h"

namespace redoubt::store {
namespace {

struct SaveHome {
  static constexpr uint8_t kType = 1;
  std::string state;
  std::string sandbox;
  bool is_accepted = false;
  static void fields(auto& self, auto& visit) { visit(self.state, self.sandbox, self.is_accepted); }
};

struct HomeSaved {
  static constexpr uint8_t kType = 2;
  KeptReport report;
  static void fields(auto& self, auto& visit) {
    auto& [files, memory, cache_bytes, waiting_memory, has_waiting_caches, warnings] = self.report;
    visit(files, memory, cache_bytes, waiting_memory, has_waiting_caches, warnings);
  }
};

Result<> confine_to(const Strings& directories) {
  using confine::PathAccess;
  // It starts this program again, as the database worker.
  std::vector<confine::PathGrant> paths = {{"/proc/self/exe", PathAccess::kReadAndRun},
                                           {"/dev/null", PathAccess::kWriteExisting}};
  for (const char* path : {"/usr", "/lib", "/lib64", "/nix/store", "/etc/ld.so.cache"}) {
    if (file_status(path)) paths.push_back({path, PathAccess::kReadAndRun});
  }
  for (const std::string& path : directories) paths.push_back({path, PathAccess::kEverything});
  return confine::confine_worker({.filter = confine::SyscallFilter::kWorkspace,
                                  .paths = std::move(paths),
                                  .memory_bytes = uint64_t{8} << 30,
                                  .keeps_file_capabilities = true});
}

Result<KeptReport> save(ipc::Channel& parent) {
  const SaveHome job = TRY(parent.receive<SaveHome>());
  return save_kept_home_here(TRY(Directory::open(job.state)), TRY(Directory::open(job.sandbox)),
                             job.is_accepted, confine_to);
}

}  // namespace

Result<KeptReport> save_home_in_worker(const Directory& state, const Directory& sandbox,
                                       bool is_accepted) {
  const auto stored = StoredSandbox::open(state, base_name(sandbox.path()));
  confine::Worker worker =
      TRY(confine::Worker::start({.role = kHomeWorkerRole,
                                  .name = "the home worker",
                                  .reaches_any_owner = stored && stored->record().is_root}));
  return TRY(worker.call<HomeSaved>(SaveHome{state.path(), sandbox.path(), is_accepted})).report;
}

int run_home_worker() {
  ipc::Channel parent = confine::begin_worker("redoubt-home");
  const auto report = save(parent);
  const Result<> sent =
      report ? parent.send(HomeSaved{*report}) : parent.send(ipc::Failed::from(report.error()));
  _exit(sent ? 0 : 1);
}

}  // namespace redoubt::store
