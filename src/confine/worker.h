#pragma once

#include <optional>

#include "base/process.h"
#include "confine/landlock.h"
#include "confine/seccomp.h"
#include "ipc/channel.h"

// A worker is this program, started again in a role of its own to read bytes that may be hostile.
// It has none of its parent's memory, variables or descriptors but those that it is given, and it
// confines itself before it reads anything. The parent trusts its messages no more than their
// input.
namespace redoubt::confine {

constexpr int kWorkerChannelFd = 3;

struct WorkerSpec {
  const char* role = nullptr;  // the argument by which main knows it
  const char* name = nullptr;  // for messages, as in "the review worker"
  Environment environment;
  std::vector<int> descriptors;  // become 4, 5 and so on
  // It starts in the namespace of an OwnerAccess; see Confinement::keeps_file_capabilities.
  bool reaches_any_owner = false;
};

// The parent's side. The worker is killed with this object, or with the thread that started it.
class Worker {
 public:
  static Result<Worker> start(const WorkerSpec& spec);

  Worker(Worker&& other) noexcept;
  Worker& operator=(Worker&&) = delete;
  ~Worker();

  ipc::Channel& channel() { return channel_; }
  pid_t pid() const { return pid_; }

  template <typename Reply, typename Request>
  Result<Reply> call(const Request& request, const std::vector<int>& descriptors = {}) {
    // A worker that has ended may have said why, so the reply is read even then.
    const Result<> sent = channel_.send(request, descriptors);
    if (!sent && !sent.error().is_hang_up()) return Failure(sent.error());
    return receive<Reply>();
  }

  template <typename Reply>
  Result<Reply> receive() {
    auto frame = channel_.receive_frame();
    if (!frame) return Failure(explain(frame.error()));
    if (frame->type == ipc::Failed::kType)
      return Failure(TRY(ipc::decode<ipc::Failed>(*frame)).error());
    return ipc::decode<Reply>(*frame);
  }

  // Where an error on the channel means that the worker has ended, says how it did.
  Error explain(Error error);

 private:
  Worker(const char* name, pid_t pid, Fd socket)
      : name_(name), pid_(pid), channel_(std::move(socket)) {}
  int end();

  const char* name_;
  pid_t pid_;
  int status_ = 0;
  ipc::Channel channel_;
};

// All that a worker may do. It has no way to a network, since no filter here lets it open a socket.
struct Confinement {
  SyscallFilter filter = SyscallFilter::kStreams;
  std::vector<PathGrant> paths;
  std::optional<uint64_t> memory_bytes;  // beyond what it has taken so far
  std::optional<uint64_t> cpu_seconds;
  std::optional<uint64_t> file_bytes;  // the largest that it may write
  // Of root's capabilities, keeps those over files of other owners. Landlock binds it all the same.
  bool keeps_file_capabilities = false;
};

// The worker's side. First this, which names the process and gives the channel to the parent,
ipc::Channel begin_worker(const char* process_name);
// and then this, before it reads anything that the parent has not written itself.
Result<> confine_worker(const Confinement& confinement);

// Lets the process take this much more data memory than it has.
Result<> limit_memory_growth(uint64_t bytes);

}  // namespace redoubt::confine
