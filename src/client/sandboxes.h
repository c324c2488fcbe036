#pragma once

#include <memory>

#include "client/live_sandbox.h"
#include "lifecycle/questions.h"
#include "lifecycle/selection.h"

namespace redoubt::client {

using lifecycle::Pruned;
using lifecycle::QuestionListing;
using lifecycle::SandboxStatus;

constexpr uint64_t kDefaultIdleTimeoutMs = uint64_t{60} * 60 * 1000;

struct SandboxInfo {
  store::SandboxRecord record;
  bool has_ended = false;  // only its journal is left
};

struct ListRequest {
  // Only this owner's. A journal names no owner, so none that has ended is then found.
  std::optional<std::string> owner;
  size_t most_ended = 0;
  std::string search{};  // only those with this in their id, name, label, project, owner or command
};

struct SandboxListing {
  std::vector<SandboxInfo> sandboxes;  // the latest first, and those that have ended last
  std::vector<Error> unreadable;
};

struct QuestionRequest {
  std::optional<std::string> owner;
};

struct TiedSandbox {
  LiveSandbox sandbox;
  Fd tie;  // see LiveSandbox::tie
};

// One user's sandboxes: the service beneath every front end. It finds, starts and removes them, and
// returns a LiveSandbox for commands, files and updates. All that lasts is in the state directory,
// so any number of processes and threads may use it at once. Calls block.
// A `name` may also be an id.
class Sandboxes {
 public:
  static Result<Sandboxes> open(const store::Host& host);
  // The same sandboxes, for requests that have another working directory or environment.
  Sandboxes with_host(store::Host host) const { return {std::move(host), shared_}; }

  const store::Host& host() const { return host_; }
  const store::State& state() const;

  // Runs the request's command in a sandbox that this process supervises, on its own standard
  // streams. An error means that the command never ran.
  Result<RunOutcome> run(const RunRequest& request) const;
  // Makes a long-lived sandbox, or starts the kept one of that name. The request's command is not
  // used. It is stopped once nothing has been asked of it for `idle_timeout_ms`, unless that is 0.
  Result<LiveSandbox> create(const RunRequest& request, uint64_t idle_timeout_ms) const;
  // As create, for a sandbox that ends with this process and has no idle timeout.
  Result<TiedSandbox> create_tied(const RunRequest& request) const;
  // A new sandbox with a copy of the original's workspace and home. Where the original was created
  // and is running, so is the copy, with the same grants. An empty name leaves it unnamed.
  Result<LiveSandbox> fork(const LiveSandbox& original, const std::string& name) const;
  // Sets these fields of its SandboxRecord, and returns the record.
  Result<store::SandboxRecord> annotate(const std::string& id, const std::string& label,
                                        const std::string& terms) const;

  // Running or not. Fails with kNotFound where none is kept.
  Result<LiveSandbox> find(const std::string& name) const;
  // The only one that runs in the working directory.
  Result<LiveSandbox> find_running_here() const;
  // Also finds one that has ended. `owner` is as in a ListRequest.
  Result<std::optional<SandboxInfo>> look_up(const std::string& name,
                                             const std::optional<std::string>& owner) const;
  // The id of a sandbox whose journal is kept. An empty name means the working directory's latest.
  Result<std::string> find_journal(const std::string& name) const;
  Result<SandboxListing> list(const ListRequest& request = {}) const;

  // Cheap enough to poll.
  bool is_running(const std::string& id) const;
  bool is_stored(const std::string& id) const;
  // Counts its changes and questions. One that is running is frozen meanwhile.
  SandboxStatus examine(const store::SandboxRecord& record) const;

  // As LiveSandbox::stop. No error where it has gone.
  Result<> stop(const std::string& id) const;
  // Stops it, and deletes it with its changes. No error where it has gone.
  Result<> remove(const std::string& id) const;
  // Deletes one that is not running, even if its record is damaged. An empty name means the working
  // directory's. Returns its name, or nothing where it has gone already.
  Result<std::optional<std::string>> discard(const std::string& name) const;
  // Deletes those that are not running and have neither a name nor changes; with `everything`, all
  // that are not running.
  Result<Pruned> prune(bool everything) const;
  // Deletes dead links, and the drafts and cgroups of processes that were killed.
  Result<> remove_leftovers() const;

  Result<QuestionListing> questions(const QuestionRequest& request = {}) const;
  // Returns what was asked. Fails with kNotFound where no such question is open.
  Result<approvals::OpenQuestion> answer(const std::string& question_id,
                                         const approvals::Answer& answer) const;

 private:
  struct Shared;
  Sandboxes(store::Host host, std::shared_ptr<Shared> shared)
      : host_(std::move(host)), shared_(std::move(shared)) {}
  Result<LiveSandbox> await_ready(ipc::Channel supervisor) const;
  void await_predecessor(const RunRequest& request) const;
  Result<LiveSandbox> start_fork(const LiveSandbox& original, const LiveSandbox& copy) const;

  store::Host host_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace redoubt::client
