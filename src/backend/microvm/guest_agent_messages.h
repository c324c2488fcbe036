#pragma once

#include <cstring>

#include "backend/backend.h"
#include "backend/microvm/wire/messages.h"
#include "ipc/job_messages.h"

// Between a supervisor and the guest agent in its guest. They also pass on the messages of the
// init.
namespace redoubt::guest_agent_protocol {

// Where the guest has the views of the sandbox's files, and an image's disk.
constexpr const char* kFixedView = "/views/fixed";
constexpr const char* kChangingView = "/views/changing";
constexpr const char* kLayerView = "/views/layer";
constexpr const char* kImageDisk = "/views/image";

// A StreamPlan as it is in memory: both ends are of one build.
struct PackedStreams {
  std::string bytes;
  static void fields(auto& self, auto& visit) { visit(self.bytes); }

  static PackedStreams from(const backend::StreamPlan& plan) {
    return {{reinterpret_cast<const char*>(&plan), sizeof plan}};
  }
  backend::StreamPlan unpacked() const {
    backend::StreamPlan plan;
    if (bytes.size() == sizeof plan) std::memcpy(&plan, bytes.data(), sizeof plan);
    return plan;
  }
};

// A command's streams, in the order of StreamEnds. The sandbox's own command is job 0.
enum class Slot : uint8_t { kTerminal, kInput, kOutput, kErrors };
constexpr uint64_t stream_of(uint64_t job, Slot slot) {
  return wire_protocol::stream_number(wire_protocol::Origin::kSupervisor,
                                      (job * 4) + static_cast<uint64_t>(slot));
}

constexpr uint64_t job_of(uint64_t stream) {
  return stream / stream_of(1, Slot::kTerminal);
}
inline Slot slot_of(const backend::StreamEnds& ends, const Fd* end) {
  if (end == &ends.terminal) return Slot::kTerminal;
  if (end == &ends.input) return Slot::kInput;
  return end == &ends.output ? Slot::kOutput : Slot::kErrors;
}

// The first message; the init's Start follows. A limit of 0 is none.
struct SetUp {
  static constexpr uint8_t kType = 64;
  uid_t uid = 0;
  gid_t gid = 0;
  mode_t umask = 0;
  uint64_t open_files = 0;
  uint64_t most_open_files = 0;
  uint64_t memory_bytes = 0;
  uint64_t pids = 0;
  uint64_t disk_bytes = 0;
  std::vector<backend::Mount> mounts;  // their sources are paths in the guest
  std::vector<uint16_t> routed_ports;
  std::vector<uint16_t> published_ports;
  net::AddressPool address_pool;
  PackedStreams streams;
  std::string random_seed;
  bool traces_lookups = false;
  std::optional<confine::IdMap> root_ids;
  static void fields(auto& self, auto& visit) {
    visit(self.uid, self.gid, self.umask, self.open_files, self.most_open_files, self.memory_bytes,
          self.pids, self.disk_bytes, self.mounts, self.routed_ports, self.published_ports,
          self.address_pool, self.streams, self.random_seed, self.traces_lookups, self.root_ids);
  }
};

struct BeginJob {
  static constexpr uint8_t kType = 65;
  init_protocol::StartJob job;
  PackedStreams streams;
  static void fields(auto& self, auto& visit) { visit(self.job, self.streams); }
};

// The sandbox within the guest is confined.
struct Ready {
  static constexpr uint8_t kType = 66;
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct Executed {
  static constexpr uint8_t kType = 67;
  backend::ExecRecord record;
  static void fields(auto& self, auto& visit) {
    auto& exec = self.record;
    visit(exec.argv, exec.argv_truncated, exec.exe, exec.script, exec.exe_sha256,
          exec.script_sha256, exec.cwd, exec.pid, exec.ppid, exec.verified, exec.is_32_bit);
  }
};

// Sent before the exit report that it may explain.
struct MemoryKills {
  static constexpr uint8_t kType = 68;
  uint64_t count = 0;
  static void fields(auto& self, auto& visit) { visit(self.count); }
};

// A path that the sandbox looked up and did not find, under --trace-missing.
struct Missed {
  static constexpr uint8_t kType = 79;
  std::string path;
  static void fields(auto& self, auto& visit) { visit(self.path); }
};

}  // namespace redoubt::guest_agent_protocol
