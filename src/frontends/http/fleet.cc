#include "frontends/http/fleet.h"

#include <poll.h>

#include <algorithm>

#include "approvals/approval_server.h"
#include "control/control_socket.h"
#include "frontends/http/grants.h"
#include "frontends/http/http/fault.h"
#include "journal/reader.h"
#include "lifecycle/locked_sandbox.h"

namespace redoubt::http {
namespace {

bool is_seen_by(const ApiCaller& caller, const store::SandboxRecord& record) {
  return caller.is_approver() || record.owner == caller.name;
}

bool is_of_stored_token(const store::SandboxRecord& record) {
  return !record.owner.empty() && !record.owner.starts_with(Fleet::kPrivateOwner);
}

void drop_hung_up(std::map<std::string, Fd>& connections) {
  std::erase_if(connections, [](const auto& one) { return wait_for(one.second.get(), POLLIN, 0); });
}

// Their ids, with the one that was written last first.
Result<Strings> journals_by_age(const Directory& state) {
  constexpr std::string_view kEnding = ".jsonl";
  if (!state.has("journals")) return Strings();
  const Directory journals = TRY(state.subdirectory("journals"));
  std::multimap<int64_t, std::string, std::greater<>> by_age;
  for (const DirectoryEntry& entry : TRY(journals.entries())) {
    const auto status = journals.status(entry.name).value_or(std::nullopt);
    if (status && entry.name.ends_with(kEnding))
      by_age.emplace(nanoseconds(status->st_mtim), cut(entry.name, '.').before);
  }
  Strings ids;
  for (auto& [time, id] : by_age) ids.push_back(std::move(id));
  return ids;
}

int64_t parse_record_time(const std::string& text) {
  tm parts{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S.", &parts);
  if (rest == nullptr) return 0;
  const uint64_t microseconds = parse_unsigned(cut(rest, 'Z').before).value_or(0);
  return static_cast<int64_t>(((timegm(&parts) * uint64_t{1'000'000}) + microseconds) * 1000);
}

}  // namespace

Result<SeenSandbox> Fleet::recall(const std::string& id) const {
  journal::JournalReader reader = TRY(journal::JournalReader::open(state_.directory(), id));
  const JsonValue start = JsonValue::parse(TRY(reader.next()).value_or("")).value_or(JsonValue());
  return SeenSandbox{{.id = id,
                      .name = start["name"].text().empty() ? id : start["name"].text(),
                      .project = start["workspace"].text(),
                      .image = start["image"].text(),
                      .started_ns = parse_record_time(start["time"].text()),
                      .command = start["command"].texts()},
                     true};
}

Result<std::vector<SeenSandbox>> Fleet::list(const ApiCaller& caller, size_t ended) const {
  std::vector<SeenSandbox> found;
  workspace::PathSet listed;
  for (store::SandboxRecord& record : TRY(state_.list()).records) {
    if (record.finished || !is_seen_by(caller, record)) continue;
    listed.insert(record.id);
    found.push_back({std::move(record)});
  }
  if (ended == 0 || !caller.is_approver()) return found;
  const size_t most = found.size() + ended;
  for (const std::string& id : TRY(journals_by_age(state_.directory()))) {
    if (found.size() == most) break;
    if (listed.contains(id)) continue;
    // It may have begun since the list was made.
    if (auto one = find(caller, id); one && one->has_ended) found.push_back(std::move(*one));
  }
  return found;
}

Result<SeenSandbox> Fleet::find(const ApiCaller& caller, const std::string& name) const {
  const auto stored = TRY(state_.find(name));
  if (stored && is_seen_by(caller, stored->record()))
    return SeenSandbox{stored->record(), stored->record().finished};
  const std::string id = state_.id_of(name);
  if (caller.is_approver() && !id.empty() && state_.directory().has(journal::journal_path(id)))
    return recall(id);
  return fail(ErrorKind::kNotFound, concat("there is no sandbox '", name, "'"),
              "create another: it was closed, timed out, or belongs to another token");
}

// A supervisor that does not answer would hold up each poll for all the others.
bool Fleet::can_answer(const std::string& id) {
  if (!is_running(id)) return false;
  const std::lock_guard lock(mutex_);
  const auto watched = watched_.find(id);
  return watched != watched_.end() && !control::is_suspended(watched->second.get());
}

Result<std::vector<approvals::OpenQuestion>> Fleet::questions(const ApiCaller& caller) {
  std::vector<approvals::OpenQuestion> all;
  for (const SeenSandbox& sandbox : TRY(list(caller))) {
    if (!can_answer(sandbox.record.id)) continue;
    auto found = state_.directory()
                     .subdirectory("sandboxes/" + sandbox.record.id)
                     .and_then(approvals::questions_at);
    if (found) std::ranges::move(*found, std::back_inserter(all));
  }
  std::ranges::stable_sort(all, {}, &approvals::OpenQuestion::expires_ns);
  return all;
}

bool Fleet::is_running(const std::string& id) {
  {
    const std::lock_guard lock(mutex_);
    const auto watched = watched_.find(id);
    if (watched != watched_.end() && !wait_for(watched->second.get(), POLLIN, 0)) return true;
  }
  auto connection =
      state_.directory().subdirectory("sandboxes/" + id).and_then(control::connect_to_control);
  if (!connection || !*connection) return false;
  const std::lock_guard lock(mutex_);
  drop_hung_up(watched_);
  watched_[id] = std::move(*connection);
  return true;
}

Result<client::LiveSandbox> Fleet::running(const SeenSandbox& sandbox) {
  if (is_running(sandbox.record.id)) return client::LiveSandbox::find(state_, sandbox.record.id);
  return fail(ErrorKind::kNotRunning,
              concat("the sandbox ", sandbox.record.name, " is not running"),
              "create another; the last of its events tells why it ended");
}

Result<uint64_t> Fleet::count_running() {
  if (settings_.is_private) {
    const std::lock_guard lock(mutex_);
    drop_hung_up(ties_);
    return ties_.size();
  }
  return std::ranges::count_if(TRY(state_.list()).records,
                               [this](const store::SandboxRecord& record) {
                                 return is_of_stored_token(record) && is_running(record.id);
                               });
}

// Otherwise stopping them would be a way round the cap, until the disk is full.
Result<> Fleet::check_room_to_keep() const {
  const auto is_kept = [](const auto& record) {
    return is_of_stored_token(record) && record.is_named();
  };
  if (settings_.is_private ||
      std::cmp_less(std::ranges::count_if(TRY(state_.list()).records, is_kept),
                    settings_.max_sandboxes))
    return {};
  return fail(ErrorKind::kTooMany,
              concat("the server keeps as many sandboxes as it may: ", settings_.max_sandboxes),
              "delete one, or leave keep out");
}

Result<SeenSandbox> Fleet::start(const Starter& starter, const std::string& label) {
  const auto is_full = [&]() -> Result<bool> {
    return TRY(count_running()) + starting_ >= settings_.max_sandboxes;
  };
  std::unique_lock lock(cap_mutex_);
  // One that is starting may be counted twice, and may fail.
  while (starting_ > 0 && TRY(is_full())) one_started_.wait(lock);
  if (TRY(is_full())) {
    return fail(ErrorKind::kTooMany,
                concat("the server runs as many sandboxes as it may: ", settings_.max_sandboxes),
                "close one, or have the server started with a higher --max-sandboxes");
  }
  ++starting_;
  lock.unlock();
  const auto started = starter();
  auto adopted =
      started.and_then([&](const client::LiveSandbox& one) { return adopt(one, label); });
  if (started && !adopted) ignore_failure(remove({started->record()}));
  lock.lock();
  --starting_;
  one_started_.notify_all();
  return adopted;
}

Result<SeenSandbox> Fleet::adopt(const client::LiveSandbox& sandbox, const std::string& label) {
  if (settings_.is_private) {
    Fd tie = TRY(sandbox.tie());
    const std::lock_guard lock(mutex_);
    ties_[sandbox.id()] = std::move(tie);
  }
  store::StoredSandbox stored = TRY(store::StoredSandbox::open(state_.directory(), sandbox.id()));
  TRY(stored.lock());
  stored.record().label = label;
  stored.record().terms = TRY(terms_digest(host_, settings_, stored.record().project));
  TRY(stored.save());
  return SeenSandbox{stored.record()};
}

Result<SeenSandbox> Fleet::create(const ApiCaller& caller, const JsonValue& asked) {
  SandboxOrder order = TRY(order_sandbox(host_, settings_, asked));
  order.request.owner = caller.name;
  if (!order.request.discard_at_exit) TRY(check_room_to_keep());
  const auto starter = [&] {
    auto made =
        client::LiveSandbox::create(order.host, state_, order.request, order.idle_timeout_ms);
    // No system call has failed, or something that was named is missing.
    const bool is_refused =
        !made && (made.error().is_not_found() ||
                  (made.error().kind == ErrorKind::kOther && made.error().errno_value == 0));
    return is_refused ? as_bad_input(std::move(made)) : made;
  };
  return start(starter, asked["label"].text());
}

Result<SeenSandbox> Fleet::fork(const SeenSandbox& original, const JsonValue& asked) {
  const client::LiveSandbox live = TRY(running(original));
  TRY(check_forkable(host_, settings_, original.record));
  if (original.record.is_named()) TRY(check_room_to_keep());
  const auto starter = [&] {
    return live.fork(host_, state_, original.record.is_named() ? new_sandbox_name() : "");
  };
  return start(starter, asked["label"].text());
}

Result<> Fleet::stop(const SeenSandbox& sandbox) const {
  const auto live = client::LiveSandbox::find(state_, sandbox.record.id);
  if (!live) return live.error().is_not_found() ? Result<>() : Failure(live.error());
  return live->stop();
}

Result<> Fleet::remove(const SeenSandbox& sandbox) const {
  TRY(stop(sandbox));
  const auto held = lifecycle::LockedSandbox::hold(host_, state_, sandbox.record.id);
  if (!held) return held.error().is_not_found() ? Result<>() : Failure(held.error());
  return (*held)->discard();
}

// One whose supervisor was killed has not removed itself.
Result<> Fleet::close(const SeenSandbox& sandbox) const {
  const bool is_disposable = !sandbox.record.owner.empty() && !sandbox.record.is_named();
  return is_disposable ? remove(sandbox) : stop(sandbox);
}

void Fleet::close_tied() {
  std::unique_lock lock(mutex_);
  Strings ids;
  for (const auto& [id, tie] : ties_) ids.push_back(id);
  // So that they all end side by side.
  ties_.clear();
  lock.unlock();
  for (const std::string& id : ids) {
    if (const auto stored = store::StoredSandbox::open(state_.directory(), id))
      ignore_failure(close({stored->record()}));
  }
}

}  // namespace redoubt::http
