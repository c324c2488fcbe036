#include "client/sandboxes.h"

#include <unistd.h>

#include <set>

#include "base/clock.h"
#include "client/detached.h"
#include "client/ended_sandboxes.h"
#include "client/fork.h"
#include "client/supervisor_watch.h"
#include "control/control_socket.h"
#include "journal/reader.h"
#include "lifecycle/garbage_collection.h"
#include "lifecycle/locked_sandbox.h"

namespace redoubt::client {
namespace {

bool is_owned_by(const std::optional<std::string>& owner, const store::SandboxRecord& record) {
  return !owner || record.owner == *owner;
}

bool is_found_by(const std::string& search, const store::SandboxRecord& record) {
  const Strings texts = {record.id,      record.name,  record.label,
                         record.project, record.owner, join(record.command, " ")};
  return search.empty() || has_text(lower_case(join(texts, "\n")), lower_case(search));
}

lifecycle::ReachOf reach_for(std::optional<std::string> owner, SupervisorWatch& supervisors) {
  return [owner = std::move(owner), &supervisors](const store::SandboxRecord& record) {
    using enum lifecycle::Reach;
    if (!is_owned_by(owner, record) || !supervisors.is_running(record.id)) return kLeftOut;
    return supervisors.is_suspended(record.id) ? kSuspended : kRunning;
  };
}

}  // namespace

struct Sandboxes::Shared {
  explicit Shared(store::State opened) : state(std::move(opened)) {}

  const store::State state;
  SupervisorWatch supervisors{state.directory()};
};

Result<Sandboxes> Sandboxes::open(const store::Host& host) {
  store::State state = TRY(store::State::open(host));
  return Sandboxes(host, std::make_shared<Shared>(std::move(state)));
}

const store::State& Sandboxes::state() const {
  return shared_->state;
}

Result<RunOutcome> Sandboxes::run(const RunRequest& request) const {
  return launch::run_sandbox(host_, state(), request);
}

Result<LiveSandbox> Sandboxes::await_ready(ipc::Channel supervisor) const {
  return find(TRY(supervisor.receive<control_protocol::Ready>()).id);
}

Result<LiveSandbox> Sandboxes::create(const RunRequest& request, uint64_t idle_timeout_ms) const {
  return await_ready(TRY(start_detached(host_, request, idle_timeout_ms)));
}

// A process that is restarted may find that the sandbox which was tied to it is still ending.
void Sandboxes::await_predecessor(const RunRequest& request) const {
  constexpr int64_t kTimeoutMs = 5000;
  for (const int64_t deadline = steady_clock_ms() + kTimeoutMs; steady_clock_ms() < deadline;) {
    const auto last = find(request.name);
    if (!last || (!is_running(last->id()) && !request.discard_at_exit)) return;
    usleep(10'000);
  }
}

Result<TiedSandbox> Sandboxes::create_tied(const RunRequest& request) const {
  await_predecessor(request);
  LiveSandbox sandbox = TRY(create(request, 0));
  Fd tie = TRY(sandbox.tie());
  return TiedSandbox{std::move(sandbox), std::move(tie)};
}

Result<LiveSandbox> Sandboxes::start_fork(const LiveSandbox& original,
                                          const LiveSandbox& copy) const {
  auto supervisor = original.connect();
  if (!supervisor) return copy;
  TRY(supervisor->send(control_protocol::StartFork{.name = copy.name()}));
  // Only a run can be suspended.
  if (!control::await_answer(supervisor->fd())) return copy;
  TRY(supervisor->receive<control_protocol::Started>());
  std::vector<Fd> passed = supervisor->take_descriptors();
  return passed.empty() ? copy : await_ready(ipc::Channel(std::move(passed[0])));
}

Result<LiveSandbox> Sandboxes::fork(const LiveSandbox& original, const std::string& name) const {
  const store::StoredSandbox copy = TRY(copy_sandbox(host_, state(), original.id(), name));
  copy.unlock();
  auto started = start_fork(original, LiveSandbox(copy));
  if (!started) ignore_failure(copy.remove());
  return started;
}

Result<store::SandboxRecord> Sandboxes::annotate(const std::string& id, const std::string& label,
                                                 const std::string& terms) const {
  store::StoredSandbox stored = TRY(store::StoredSandbox::open(state().directory(), id));
  TRY(stored.lock());
  stored.record().label = label;
  stored.record().terms = terms;
  TRY(stored.save());
  return stored.record();
}

Result<LiveSandbox> Sandboxes::find(const std::string& name) const {
  if (const auto stored = TRY(state().find(name)); stored && !stored->record().finished)
    return LiveSandbox(*stored);
  return fail(ErrorKind::kNotFound, concat("there is no sandbox named '", name, "'"),
              "see redoubt list, or make one with redoubt create");
}

Result<LiveSandbox> Sandboxes::find_running_here() const {
  std::vector<LiveSandbox> running;
  Strings names;
  for (const auto& record : TRY(lifecycle::sandboxes_here(host_, state())).records) {
    auto sandbox = find(record.id);
    if (!sandbox || !is_running(record.id)) continue;
    names.push_back(sandbox->name());
    running.push_back(std::move(*sandbox));
  }
  if (running.size() == 1) return running[0];
  return fail(running.empty()
                  ? "no sandbox of this directory is running"
                  : "several sandboxes of this directory are running: " + join(names, ", "),
              "name one; see redoubt list");
}

Result<std::optional<SandboxInfo>> Sandboxes::look_up(
    const std::string& name, const std::optional<std::string>& owner) const {
  const auto stored = TRY(state().find(name));
  if (stored && is_owned_by(owner, stored->record()))
    return SandboxInfo{stored->record(), stored->record().finished};
  const std::string id = state().id_of(name);
  if (owner || id.empty() || !state().directory().has(journal::journal_path(id)))
    return std::nullopt;
  store::SandboxRecord record = TRY(record_from_journal(state().directory(), id));
  return SandboxInfo{std::move(record), true};
}

Result<std::string> Sandboxes::find_journal(const std::string& name) const {
  return lifecycle::select_journal(host_, state(), name);
}

Result<SandboxListing> Sandboxes::list(const ListRequest& request) const {
  store::State::Listing stored = TRY(state().list());
  SandboxListing listing{.unreadable = std::move(stored.unreadable)};
  std::set<std::string> listed;
  for (store::SandboxRecord& record : stored.records) {
    if (record.finished || !is_owned_by(request.owner, record)) continue;
    listed.insert(record.id);
    if (is_found_by(request.search, record)) listing.sandboxes.push_back({std::move(record)});
  }
  if (request.most_ended == 0 || request.owner) return listing;
  const size_t most = listing.sandboxes.size() + request.most_ended;
  for (const std::string& id : TRY(journals_by_age(state().directory()))) {
    if (listing.sandboxes.size() == most) break;
    if (listed.contains(id)) continue;
    // It may have begun since the list was made.
    if (auto one = look_up(id, request.owner).value_or(std::nullopt);
        one && one->has_ended && is_found_by(request.search, one->record))
      listing.sandboxes.push_back(std::move(*one));
  }
  return listing;
}

bool Sandboxes::is_running(const std::string& id) const {
  return shared_->supervisors.is_running(id);
}

bool Sandboxes::is_stored(const std::string& id) const {
  return state().directory().has("sandboxes/" + id);
}

SandboxStatus Sandboxes::examine(const store::SandboxRecord& record) const {
  return lifecycle::examine_sandbox(host_, state(), record);
}

Result<> Sandboxes::stop(const std::string& id) const {
  const auto sandbox = find(id);
  if (!sandbox) return sandbox.error().is_not_found() ? Result<>() : Failure(sandbox.error());
  return sandbox->stop();
}

Result<> Sandboxes::remove(const std::string& id) const {
  TRY(stop(id));
  const auto locked = lifecycle::LockedSandbox::lock(host_, state(), id);
  if (!locked) return locked.error().is_not_found() ? Result<>() : Failure(locked.error());
  return (*locked)->discard();
}

Result<std::optional<std::string>> Sandboxes::discard(const std::string& name) const {
  if (!name.empty() && TRY(lifecycle::discard_damaged(state(), name))) return name;
  const auto id = TRY(lifecycle::select_sandbox(host_, state(), name, lifecycle::Purpose::kChange));
  if (!id) return std::nullopt;
  const auto locked = TRY(lifecycle::LockedSandbox::lock(host_, state(), *id));
  TRY(locked->discard());
  return locked->record().name;
}

Result<Pruned> Sandboxes::prune(bool everything) const {
  return lifecycle::prune_sandboxes(host_, state(), everything);
}

Result<> Sandboxes::remove_leftovers() const {
  return lifecycle::remove_leftovers(state());
}

Result<QuestionListing> Sandboxes::questions(const QuestionRequest& request) const {
  return lifecycle::list_questions(state(), reach_for(request.owner, shared_->supervisors));
}

Result<approvals::OpenQuestion> Sandboxes::answer(const std::string& question_id,
                                                  const approvals::Answer& answer) const {
  return lifecycle::answer_question(state(), reach_for(std::nullopt, shared_->supervisors),
                                    question_id, answer);
}

}  // namespace redoubt::client
