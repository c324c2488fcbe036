#pragma once

#include "ipc/channel.h"
#include "workspace/history.h"
#include "workspace/layer_store.h"
#include "workspace/reports.h"

// The conversation with a workspace worker. The parent sends a Setup and one job. The worker makes
// requests, which the parent answers in turn, and ends with the job's Outcome or with Failed.
namespace redoubt::workspace::protocol {

constexpr const char* kWorkerRole = "--internal-workspace";
// The inotify instance of a Follow.
constexpr int kWatchesFd = 4;
// The root directory of a running sandbox, which is frozen.
constexpr int kViewFd = 5;

struct Setup {
  static constexpr uint8_t kType = 1;
  WorkspaceSpec spec;
  std::string state;
  bool is_running = false;
  bool has_view = false;
  Strings object_directories;  // outside the roots, from which their repositories borrow
  static void fields(auto& self, auto& visit) {
    visit(self.spec, self.state, self.is_running, self.has_view, self.object_directories);
  }
};

// What a job may write. The last two include all of the layers' stores.
enum class Writes : uint8_t { kScratch, kView, kProject };

struct Summarise {
  static constexpr uint8_t kType = 2;
  static constexpr Writes kWrites = Writes::kScratch;
  using Reply = ChangeSummary;
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct Diff {
  static constexpr uint8_t kType = 3;
  static constexpr Writes kWrites = Writes::kScratch;
  using Reply = ChangeSummary;
  DiffRequest request;
  Strings elsewhere;  // see Review
  bool keeps_for_elsewhere = false;
  static void fields(auto& self, auto& visit) {
    visit(self.request, self.elsewhere, self.keeps_for_elsewhere);
  }
};

struct Outline {
  static constexpr uint8_t kType = 4;
  static constexpr Writes kWrites = Writes::kScratch;
  using Reply = ReviewOutline;
  Strings elsewhere;
  bool keeps_for_elsewhere = false;
  static void fields(auto& self, auto& visit) { visit(self.elsewhere, self.keeps_for_elsewhere); }
};

struct FindConflicts {
  static constexpr uint8_t kType = 5;
  static constexpr Writes kWrites = Writes::kScratch;
  using Reply = Conflicts;
  Strings paths;
  static void fields(auto& self, auto& visit) { visit(self.paths); }
};

// Before a kept sandbox runs again. The reply is nothing where its layers have no work in them.
struct Resume {
  static constexpr uint8_t kType = 6;
  static constexpr Writes kWrites = Writes::kView;
  using Reply = std::optional<SyncReport>;
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct Sync {
  static constexpr uint8_t kType = 7;
  static constexpr Writes kWrites = Writes::kView;
  using Reply = SyncReport;
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// Without the view, it only says whether there is anything to sync.
struct Follow {
  static constexpr uint8_t kType = 8;
  static constexpr Writes kWrites = Writes::kView;
  using Reply = FollowReport;
  bool syncs = false;
  bool watches_view = false;
  static void fields(auto& self, auto& visit) { visit(self.syncs, self.watches_view); }
};

struct Drop {
  static constexpr uint8_t kType = 9;
  static constexpr Writes kWrites = Writes::kView;
  using Reply = size_t;
  Strings paths;
  static void fields(auto& self, auto& visit) { visit(self.paths); }
};

struct Apply {
  static constexpr uint8_t kType = 10;
  static constexpr Writes kWrites = Writes::kProject;
  using Reply = ApplyReport;
  ApplyRequest request;
  static void fields(auto& self, auto& visit) { visit(self.request); }
};

// The roots have no stores where the sandbox is no longer kept.
struct Undo {
  static constexpr uint8_t kType = 11;
  static constexpr Writes kWrites = Writes::kProject;
  using Reply = ApplyReport;
  std::string id;
  static void fields(auto& self, auto& visit) { visit(self.id); }
};

struct SummariseApplies {
  static constexpr uint8_t kType = 12;
  static constexpr Writes kWrites = Writes::kScratch;
  using Reply = std::vector<ApplySummary>;
  Strings ids;
  static void fields(auto& self, auto& visit) { visit(self.ids); }
};

// The diff of a directory that is no project's. The spec has no roots.
struct DiffDirectory {
  static constexpr uint8_t kType = 13;
  static constexpr Writes kWrites = Writes::kScratch;
  using Reply = ChangeSummary;
  DiffRequest request;
  std::string store;  // the sandbox's directory, for its scratch space
  // The layers of one mount, the topmost first: the sandbox's, and beneath them the image's.
  Strings written;
  Strings image;
  std::string inner;     // the directory, from the top of that mount
  bool is_copy = false;  // `written` is a whole copy of the image
  static void fields(auto& self, auto& visit) {
    visit(self.request, self.store, self.written, self.image, self.inner, self.is_copy);
  }
};

// A message with one field.
template <uint8_t Type, typename Value>
struct Carrying {
  static constexpr uint8_t kType = Type;
  Value value{};
  static void fields(auto& self, auto& visit) { visit(self.value); }
};

template <typename Job>
using Outcome = Carrying<20, typename Job::Reply>;

// A piece of a diff. Of the worker's requests, this alone has no Answer.
using Output = Carrying<21, std::string>;
using Answer = Carrying<22, Strings>;

// With a descriptor for git's input, if it has any. The answer is its output.
using RunGit = Carrying<23, GitCall>;
// The answer is the words of HostServices::look_up.
using LookUp = Carrying<24, std::pair<HostServices::Fact, std::string>>;
// The answer is a time before they were taken, and then a mirror and an id for each root.
using TakeSnapshots = Carrying<25, SnapshotSet::Request>;
using Record = Carrying<26, Announcement>;
using AwaitFreshView = Carrying<28, bool>;

// Those messages can be longer than a frame, so they go in pieces.
class LongChannel {
 public:
  explicit LongChannel(ipc::Channel& channel) : channel_(channel) {}

  template <typename Message>
  Result<> send(const Message& message, const std::vector<int>& descriptors = {}) {
    return send_frame(frame_of(message), descriptors);
  }
  template <typename Message>
  static ipc::Frame frame_of(const Message& message) {
    ipc::FieldWriter writer;
    writer(message);
    return {Message::kType, writer.take_bytes()};
  }
  Result<> send_frame(const ipc::Frame& frame, const std::vector<int>& descriptors = {});
  Result<ipc::Frame> receive_frame();
  // The one that came with the last message, if any.
  Fd take_descriptor();

 private:
  ipc::Channel& channel_;
};

}  // namespace redoubt::workspace::protocol
