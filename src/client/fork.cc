#include "client/fork.h"

#include "base/clock.h"
#include "confine/owner_access.h"
#include "journal/delivery.h"
#include "journal/writer.h"
#include "lifecycle/locked_sandbox.h"
#include "store/frozen/freezing.h"
#include "store/id_range.h"
#include "store/kept_home/kept_home.h"
#include "store/read_ledger.h"
#include "store/token_file.h"
#include "workspace/frozen_list.h"

namespace redoubt::client {
namespace {

Result<> copy_files(const store::State& state, const store::StoredSandbox& original,
                    const store::StoredSandbox& copy) {
  const workspace::FileOwner from = TRY(store::owner_on_host(original.record()));
  const workspace::FileOwner to = TRY(store::owner_on_host(copy.record()));
  workspace::StoreCopy how{
      .left_out = {store::StoredSandbox::kRecordName, store::StoredSandbox::kSpareRecordName,
                   store::StoredSandbox::kUnfinishedName, workspace::kFrozenListsName},
      .inner_stores = {"git", store::StoredSandbox::kSystemName},
      .old_owner = from,
      .new_owner = to,
      .has_any_owner = original.record().is_root};
  TRY(store::share_trees(state.directory(), original, copy.directory(), how));
  // It tells the kept home that the home is a layer, even if the fork never starts.
  if (original.directory().has(store::kHomeWorkName))
    TRY(copy.directory().make_subdirectory(store::kHomeWorkName));
  return workspace::copy_store(original.directory(), copy.directory(), how);
}

Result<> fill(const store::State& state, const store::StoredSandbox& original,
              const store::StoredSandbox& copy) {
  // So that what a crash leaves is plainly rubbish.
  TRY(copy.directory().create(store::StoredSandbox::kUnfinishedName, ""));
  TRY(copy.directory().remove(store::StoredSandbox::kRecordName));
  const confine::OwnerAccess access = TRY(confine::OwnerAccess::open(original.record().is_root));
  TRY(access.run([&] { return copy_files(state, original, copy); }));
  TRY(store::ReadLedger::share_with_fork(original.directory(), copy.directory()));
  const journal::Delivery delivery =
      TRY(journal::Delivery::resume(state.directory(), original.record().id));
  journal::JournalWriter journal =
      TRY(journal::JournalWriter::open(state.directory(), original.record().id));
  TRY(journal.append("sandbox.fork",
                     JsonObject().text("name", copy.record().name).text("id", copy.record().id)));
  TRY(journal.checkpoint());
  TRY(store::share_token_file(original.directory(), copy.directory()));
  TRY(copy.save());
  return copy.directory().remove(store::StoredSandbox::kUnfinishedName);
}

}  // namespace

Result<store::StoredSandbox> copy_sandbox(const store::Host& host, const store::State& state,
                                          const std::string& id, const std::string& name) {
  if (!name.empty()) TRY(as_bad_input(store::check_sandbox_name(name)));
  if (!name.empty() && TRY(state.find(name))) {
    return Failure({.message = concat("there is a sandbox named '", name, "' already"),
                    .fix = "choose another name, or: redoubt discard " + name});
  }
  const auto locked = TRY(lifecycle::LockedSandbox::lock_frozen(
      host, state, id, lifecycle::LockedSandbox::IfUnfrozen::kGoOn));
  const store::StoredSandbox original = TRY(store::StoredSandbox::open(state.directory(), id));
  TRY(store::check_id_range(original));
  store::SandboxRecord record = original.record();
  record.id.clear();
  record.owner.clear();
  record.name = name;
  record.started_ns = wall_clock_ns();
  store::StoredSandbox copy = TRY(state.create(std::move(record)));
  const auto filled = fill(state, original, copy);
  if (!filled) ignore_failure(copy.remove());
  TRY(or_fix(filled, "check that the disk has room"));
  return copy;
}

}  // namespace redoubt::client
