// The build worker parses what a repository wrote, and turns a COPY into a tar archive. It has no
// network. For a COPY it can read the project's mirror, which lacks the hidden files, and the
// layers of two images; otherwise it can open nothing.
#include "base/path.h"
#include "builder/worker/copier.h"
#include "confine/worker.h"
#include "image/unpack/budget.h"
#include "image/unpack/workers.h"

namespace redoubt::builder {
namespace {

constexpr uint64_t kParsingSeconds = 30;
constexpr uint64_t kCopyingSeconds = 1800;

Result<> serve_copy(const ipc::Channel& parent, const CopyJob& job) {
  confine::Confinement confinement{.filter = confine::SyscallFilter::kPack,
                                   .memory_bytes = image::kWorkerMemory,
                                   .cpu_seconds = kCopyingSeconds,
                                   .file_bytes = image::kDefaultImageBytes};
  for (const Strings* trees : {&job.base, &job.source}) {
    for (const std::string& tree : *trees)
      confinement.paths.push_back({parent_path(tree), confine::PathAccess::kRead});
  }
  if (job.context) confinement.paths.push_back({job.context->mirror, confine::PathAccess::kRead});
  // Started by root, it reads the files of the project's owner through the mirror's hard links.
  confinement.keeps_file_capabilities = true;
  TRY(confine::confine_worker(confinement));
  std::vector<int> downloads;
  for (const dockerfile::Source& source : job.copy.sources) {
    if (source.kind == dockerfile::Source::Kind::kUrl)
      downloads.push_back(image::kGivenFd + 1 + static_cast<int>(downloads.size()));
  }
  return image::tell(parent, Copied{TRY(copy_files(job, image::kGivenFd, downloads))});
}

Result<> serve_build_worker(ipc::Channel& parent) {
  const ipc::Frame frame = TRY(parent.receive_frame());
  if (frame.type == AskCopy::kType)
    return serve_copy(parent, TRY(ipc::decode<AskCopy>(frame)).value);
  TRY(confine::confine_worker({.memory_bytes = 512 * kMiB, .cpu_seconds = kParsingSeconds}));
  if (frame.type == AskPlan::kType) {
    const AskPlan request = TRY(ipc::decode<AskPlan>(frame));
    return image::tell(parent, Planned{TRY(dockerfile::plan_build(request.value))});
  }
  const AskDefinition request = TRY(ipc::decode<AskDefinition>(frame));
  return image::tell(parent, Defined{TRY(devcontainer::read_definition(request.value))});
}

}  // namespace

int run_worker() {
  return image::run_worker("redoubt-build", serve_build_worker);
}

}  // namespace redoubt::builder
