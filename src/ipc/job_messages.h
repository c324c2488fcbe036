#pragma once

#include "ipc/init_messages.h"

// Messages between the supervisor and the init about the jobs that clients start. A sandbox that
// was started with no main command ends on a Signal, which goes to all its processes.
namespace redoubt::init_protocol {

// The init's own code runs every kind but kCommand, in a process inside the sandbox, so that paths
// resolve there. Those read or write a stream of ipc/file_stream.h.
enum class JobKind : uint8_t { kCommand, kReadFile, kWriteFile, kList, kPack, kUnpack };

// The job's descriptors 0, 1 and 2 are passed with it, and then its terminal if it has one.
struct StartJob {
  static constexpr uint8_t kType = 16;
  uint64_t job = 0;
  JobKind kind = JobKind::kCommand;
  Start start;  // for a job on files, the command is the path
  // The part of a file to read.
  uint64_t offset = 0;
  uint64_t length = UINT64_MAX;
  static void fields(auto& self, auto& visit) {
    visit(self.job, self.kind, self.start, self.offset, self.length);
  }
};

struct SteerJob {
  static constexpr uint8_t kType = 17;
  enum class Order : uint8_t {
    kSignal,
    kSignalGroup,
    kResume,
    kResumeInForeground,
    kTerminate,  // SIGTERM, and once the command has ended, as kKill
    kKill,       // every process that the job has started, however detached
  };
  uint64_t job = 0;
  Order order = Order::kSignal;
  int signal = 0;
  static void fields(auto& self, auto& visit) { visit(self.job, self.order, self.signal); }
};

struct JobStopped {
  static constexpr uint8_t kType = 18;
  uint64_t job = 0;
  int signal = 0;
  static void fields(auto& self, auto& visit) { visit(self.job, self.signal); }
};

// The job's first process has ended. After kTerminate or kKill, so have all its others.
struct JobEnded {
  static constexpr uint8_t kType = 19;
  uint64_t job = 0;
  Exited exited;
  std::string failure;  // why no process could be started
  static void fields(auto& self, auto& visit) { visit(self.job, self.exited, self.failure); }
};

}  // namespace redoubt::init_protocol
