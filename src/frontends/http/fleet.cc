#include "frontends/http/fleet.h"

#include <algorithm>

#include "client/supervisor_watch.h"

namespace redoubt::http {
namespace {

// An approver sees every owner's sandboxes.
std::optional<std::string> owner_seen_by(const ApiCaller& caller) {
  return caller.is_approver() ? std::nullopt : std::optional(caller.name);
}

bool is_of_stored_token(const store::SandboxRecord& record) {
  return !record.owner.empty() && !record.owner.starts_with(policy::kPrivateTokenPrefix);
}

}  // namespace

Result<std::vector<client::SandboxInfo>> Fleet::list(const ApiCaller& caller, size_t ended,
                                                     const std::string& search) const {
  return TRY(sandboxes_.list(
                 {.owner = owner_seen_by(caller), .most_ended = ended, .search = search}))
      .sandboxes;
}

Result<client::SandboxInfo> Fleet::find(const ApiCaller& caller, const std::string& name) const {
  if (auto found = TRY(sandboxes_.look_up(name, owner_seen_by(caller)))) return std::move(*found);
  return fail(ErrorKind::kNotFound, concat("there is no sandbox '", name, "'"),
              "create another: it was closed, timed out, or belongs to another token");
}

Result<client::QuestionListing> Fleet::questions(const ApiCaller& caller) const {
  return sandboxes_.questions({.owner = owner_seen_by(caller)});
}

Result<client::LiveSandbox> Fleet::running(const client::SandboxInfo& sandbox) const {
  if (is_running(sandbox.record.id)) return sandboxes_.find(sandbox.record.id);
  return fail(ErrorKind::kNotRunning,
              concat("the sandbox ", sandbox.record.name, " is not running"),
              "create another; the last of its events tells why it ended");
}

Result<uint64_t> Fleet::count_running() {
  if (settings_.is_private) {
    const std::lock_guard lock(ties_mutex_);
    client::drop_hung_up(ties_);
    return ties_.size();
  }
  const auto counts = [this](const client::SandboxInfo& one) {
    return is_of_stored_token(one.record) && is_running(one.record.id);
  };
  return std::ranges::count_if(TRY(sandboxes_.list()).sandboxes, counts);
}

// Otherwise stopping them would be a way round the cap, until the disk is full.
Result<> Fleet::check_room_to_keep() const {
  const auto is_kept = [](const client::SandboxInfo& one) {
    return is_of_stored_token(one.record) && one.record.is_named();
  };
  if (settings_.is_private ||
      std::cmp_less(std::ranges::count_if(TRY(sandboxes_.list()).sandboxes, is_kept),
                    settings_.max_sandboxes))
    return {};
  return fail(ErrorKind::kTooMany,
              concat("the server keeps as many sandboxes as it may: ", settings_.max_sandboxes),
              "delete one, or leave keep out");
}

Result<client::SandboxInfo> Fleet::start(const Starter& starter, const std::string& label) {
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
  if (started && !adopted) ignore_failure(sandboxes_.remove(started->id()));
  lock.lock();
  --starting_;
  one_started_.notify_all();
  return adopted;
}

Result<client::SandboxInfo> Fleet::adopt(const client::LiveSandbox& sandbox,
                                         const std::string& label) {
  if (settings_.is_private) {
    Fd tie = TRY(sandbox.tie());
    const std::lock_guard lock(ties_mutex_);
    ties_[sandbox.id()] = std::move(tie);
  }
  const std::string terms = TRY(terms_digest(sandboxes_.host(), settings_, sandbox.record()));
  store::SandboxRecord record = TRY(sandboxes_.annotate(sandbox.id(), label, terms));
  return client::SandboxInfo{std::move(record)};
}

Result<client::SandboxInfo> Fleet::create(SandboxOrder order, const std::string& label) {
  if (!order.request.discard_at_exit) TRY(check_room_to_keep());
  const auto starter = [&] {
    auto made = sandboxes_.with_host(order.host).create(order.request, order.idle_timeout_ms);
    // No system call has failed, or something that was named is missing.
    const bool is_refused =
        !made && (made.error().is_not_found() ||
                  (made.error().kind == ErrorKind::kOther && made.error().errno_value == 0));
    return is_refused ? as_bad_input(std::move(made)) : made;
  };
  return start(starter, label);
}

Result<client::SandboxInfo> Fleet::fork(const client::SandboxInfo& original,
                                        const std::string& label) {
  const client::LiveSandbox live = TRY(running(original));
  TRY(check_forkable(sandboxes_.host(), settings_, original.record));
  if (original.record.is_named()) TRY(check_room_to_keep());
  const auto starter = [&] {
    return sandboxes_.fork(live, original.record.is_named() ? new_sandbox_name() : "");
  };
  return start(starter, label);
}

// One whose supervisor was killed has not removed itself.
Result<> Fleet::close(const client::SandboxInfo& sandbox) const {
  const bool is_disposable = !sandbox.record.owner.empty() && !sandbox.record.is_named();
  return is_disposable ? sandboxes_.remove(sandbox.record.id) : sandboxes_.stop(sandbox.record.id);
}

void Fleet::close_tied() {
  std::unique_lock lock(ties_mutex_);
  Strings ids;
  for (const auto& [id, tie] : ties_) ids.push_back(id);
  // So that they all end side by side.
  ties_.clear();
  lock.unlock();
  for (const std::string& id : ids) {
    if (const auto stored = store::StoredSandbox::open(sandboxes_.state().directory(), id))
      ignore_failure(close({stored->record()}));
  }
}

}  // namespace redoubt::http
