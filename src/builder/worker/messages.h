#pragma once

#include "devcontainer/definition.h"
#include "dockerfile/planner.h"

// The build worker answers one of these requests, and exits.
namespace redoubt::builder {

constexpr const char* kWorkerRole = "--build-worker";
int run_worker();

template <typename Value, uint8_t kNumber>
struct WorkerMessage {
  static constexpr uint8_t kType = kNumber;
  Value value;
  static void fields(auto& self, auto& visit) { visit(self.value); }
};

struct ContextPlace {
  std::string mirror;  // the directory of the project's
  std::string snapshot;
  std::string path;         // within the project
  std::string ignore_file;  // for messages
  std::string ignore_content;
  static void fields(auto& self, auto& visit) {
    visit(self.mirror, self.snapshot, self.path, self.ignore_file, self.ignore_content);
  }
};

// The worker's descriptors are the archive to write, and then the downloads in their order.
struct CopyJob {
  dockerfile::Copy copy;
  // Both as LayerStack::paths has them.
  Strings base;
  Strings source;
  std::optional<ContextPlace> context;  // in place of `source`
  bool writes = false;                  // otherwise it only computes the digest
  int64_t now_seconds = 0;
  static void fields(auto& self, auto& visit) {
    visit(self.copy, self.base, self.source, self.context, self.writes, self.now_seconds);
  }
};

struct CopyReport {
  std::string digest;  // of all that is copied, without times
  uint64_t entries = 0;
  // The first hundred files that were left out, or copied redacted, since a sandbox has them so.
  Strings hidden;
  static void fields(auto& self, auto& visit) { visit(self.digest, self.entries, self.hidden); }
};

using AskPlan = WorkerMessage<dockerfile::PlanRequest, 1>;
using Planned = WorkerMessage<dockerfile::Plan, 2>;
using AskDefinition = WorkerMessage<devcontainer::Sources, 3>;
using Defined = WorkerMessage<devcontainer::Definition, 4>;
using AskCopy = WorkerMessage<CopyJob, 5>;
using Copied = WorkerMessage<CopyReport, 6>;

}  // namespace redoubt::builder
