// list and prune: the commands on all kept sandboxes.
#include "base/clock.h"
#include "base/json.h"
#include "base/report.h"
#include "base/unicode.h"
#include "base/units.h"
#include "client/sandboxes.h"
#include "frontends/cli/command.h"
#include "frontends/cli/table.h"
#include "store/cache_mounts.h"
#include "store/frozen/frozen_store.h"
#include "store/image_copies.h"
#include "store/images.h"
#include "store/kept_home/home_pruning.h"
#include "store/project.h"
#include "store/stored_state.h"

namespace redoubt::cli {
namespace {

constexpr size_t kLongestCommand = 60;

std::string status_json(const client::SandboxStatus& status) {
  const store::SandboxRecord& record = status.record;
  JsonObject json;
  json.text("name", record.name).text("id", record.id).flag("running", status.is_running);
  json.text("workspace", record.project).text("started", format_time(record.started_ns));
  json.texts("command", record.command).flag("has_changes", status.has_changes);
  json.number("files", static_cast<int64_t>(status.files_changed))
      .number("commits", static_cast<int64_t>(status.commits))
      .number("questions", static_cast<int64_t>(status.questions));
  if (!status.problem.empty()) json.text("problem", status.problem);
  return json.str();
}

Strings status_row(const client::SandboxStatus& status) {
  const store::SandboxRecord& record = status.record;
  std::string changes = counted(status.files_changed, "file");
  if (status.commits > 0) changes += ", " + counted(status.commits, "commit");
  if (!status.has_changes) changes = "none";
  if (!status.problem.empty()) changes = "unknown";
  std::string state = status.is_running ? "running" : "kept";
  if (status.questions > 0) state += concat(" (", counted(status.questions, "question"), ")");
  return {record.name,
          state,
          changes,
          replace_all(format_time(record.started_ns).substr(0, 16), "T", " "),
          record.project.empty() ? "-" : printable(record.project),
          printable(command_line(record.command).substr(0, kLongestCommand))};
}

Result<int> list(const store::Host& host, const Arguments& arguments) {
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  const client::SandboxListing listing = TRY(sandboxes.list());
  Strings objects;
  std::vector<Strings> rows = {
      {"NAME", "STATE", "CHANGES", "STARTED (UTC)", "WORKSPACE", "COMMAND"}};
  for (const client::SandboxInfo& sandbox : listing.sandboxes) {
    const client::SandboxStatus status = sandboxes.examine(sandbox.record);
    // It has ended meanwhile.
    if (!sandboxes.is_stored(sandbox.record.id)) continue;
    objects.push_back(status_json(status));
    rows.push_back(status_row(status));
  }
  if (arguments.has("json")) {
    TRY(print(json_array(objects) + "\n"));
  } else if (objects.empty()) {
    say("there are no sandboxes");
  } else {
    TRY(print(format_table(rows)));
  }
  for (const Error& error : listing.unreadable) say(error);
  return listing.unreadable.empty() ? 0 : kRefusedStatus;
}

Result<std::optional<uint64_t>> retention_option(const Arguments& arguments,
                                                 const std::string& name,
                                                 Result<uint64_t> (*parse)(std::string_view)) {
  if (!arguments.has(name)) return std::nullopt;
  if (arguments.value(name) == "unlimited") return store::Retention::kUnlimited;
  auto value = as_bad_input(located(parse(arguments.value(name)), "--" + name));
  if (!value) value.error().fix += ", or unlimited";
  return TRY(std::move(value));
}

Result<> change_retention(const store::State& state, const Arguments& arguments) {
  const auto age_ms = TRY(retention_option(arguments, "journal-age", parse_milliseconds));
  const auto bytes = TRY(retention_option(arguments, "journal-size", parse_bytes));
  const auto state_age_ms = TRY(retention_option(arguments, "state-age", parse_milliseconds));
  const auto state_bytes = TRY(retention_option(arguments, "state-size", parse_bytes));
  if (!age_ms && !bytes && !state_age_ms && !state_bytes) return {};
  const auto saved = store::Retention::load(state.directory());
  const store::Retention before =
      age_ms && bytes ? saved.value_or(store::Retention()) : TRY(Result<store::Retention>(saved));
  return store::Retention{age_ms.value_or(before.age_ms), bytes.value_or(before.bytes),
                          state_age_ms.value_or(before.state_age_ms),
                          state_bytes.value_or(before.state_bytes)}
      .save(state.directory());
}

std::string describe_retention(uint64_t age_ms, uint64_t bytes) {
  return concat(
      age_ms == store::Retention::kUnlimited ? "for ever" : "for " + format_milliseconds(age_ms),
      bytes == store::Retention::kUnlimited ? ""
                                            : concat(", up to ", format_bytes(bytes), " in all"));
}

Result<> prune_images(const store::State& state, bool everything) {
  const image::ImageStore store = TRY(image::ImageStore::open(state.directory()));
  if (everything) TRY(store.prune_cache(0, 0));
  if (const size_t images = TRY(store::sweep_images(state)))
    say(concat("removed ", counted(images, "image"), " without a name"));
  const store::Retention retention = TRY(store::Retention::load(state.directory()));
  const store::PrunedImageCopies copies =
      TRY(store::prune_image_copies(state, {.retention = retention, .removes_all = everything}));
  if (copies.removed > 0)
    say(concat("removed ", copies.removed, " of the images' owners layers and microVM disks"));
  const image::ImageStore::Listing listing = TRY(store.list());
  if (listing.bytes == 0) return {};
  say("kept " + store::describe_image_space(listing));
  say_more(concat("an image goes with: redoubt image remove",
                  listing.cached_bytes == 0 ? "" : "; the cache with: redoubt prune --all"));
  if (copies.kept == 0) return {};
  say_more(concat(format_bytes(copies.bytes_kept),
                  " of that is owners layers and microVM disks; those of no sandbox are kept ",
                  describe_retention(retention.state_age_ms, retention.state_bytes)));
  return {};
}

Result<> prune_cache_mounts(const store::State& state, bool everything) {
  const store::Retention retention = TRY(store::Retention::load(state.directory()));
  const store::PrunedCacheMounts pruned =
      TRY(store::prune_cache_mounts(state, {.retention = retention, .removes_all = everything}));
  if (pruned.removed > 0)
    say(concat("removed ", counted(pruned.removed, "cache mount"), " of builds"));
  if (pruned.kept == 0) return {};
  say(concat("kept ", counted(pruned.kept, "cache mount"), " of builds (",
             format_bytes(pruned.bytes_kept), "); they are kept ",
             describe_retention(retention.state_age_ms, retention.state_bytes)));
  return {};
}

Result<> prune_mirrors_and_history(const store::State& state, bool everything) {
  const store::Retention retention = TRY(store::Retention::load(state.directory()));
  const store::StatePruning pruning{.retention = retention, .removes_all = everything};
  const store::PrunedState pruned = TRY(store::prune_state(state, pruning));
  const auto describe = [](size_t mirrors, size_t applies) {
    return concat(counted(mirrors, "mirror"), " and the undo data of ", applies,
                  applies == 1 ? " apply" : " applies");
  };
  if (pruned.mirrors_removed + pruned.applies_removed > 0)
    say("removed " + describe(pruned.mirrors_removed, pruned.applies_removed));
  say(concat("kept ", describe(pruned.mirrors_kept, pruned.applies_kept), " (",
             format_bytes(pruned.bytes_kept), "); they are kept ",
             describe_retention(retention.state_age_ms, retention.state_bytes)));
  const store::PrunedHomes homes = TRY(store::prune_kept_homes(state, pruning, pruned.bytes_kept));
  store::say_pruned_homes(homes);
  if (homes.kept > 0) {
    say(concat("kept the conversations, memory and package caches of ",
               counted(homes.kept, "project"), " (", format_bytes(homes.bytes_kept),
               "), within the same age and size"));
  }
  return {};
}

Result<> prune_frozen_copies(const store::State& state) {
  const store::FrozenUsage usage = TRY(store::prune_frozen_copies(state.directory(), 0));
  const auto describe = [](size_t count) {
    return concat(count, count == 1 ? " frozen copy" : " frozen copies");
  };
  if (usage.removed > 0) say(concat("removed ", describe(usage.removed), " that no fork needs"));
  if (usage.kept > 0) {
    say(concat("kept ", describe(usage.kept), " (", format_bytes(usage.bytes_kept),
               ") for forks; each goes with the last fork that has it"));
  }
  return {};
}

Result<int> prune_kept_home(const store::Host& host, const Arguments& arguments) {
  if (arguments.options.size() > 1)
    return fail_input("--kept-home removes only this project's kept home", "give it alone");
  const std::string project = store::enclosing_project(host);
  const bool was_there = TRY(store::remove_kept_home(TRY(store::State::open(host)), project));
  say(was_there ? "removed the kept home of " + project : project + " has no kept home");
  return 0;
}

Result<> prune_old_journals(const store::State& state, bool with_unsent) {
  const store::Retention retention = TRY(store::Retention::load(state.directory()));
  const store::PrunedJournals pruned = TRY(store::prune_journals(
      state.directory(), {.retention = retention, .removes_unsent = with_unsent}));
  say(concat("removed ", counted(pruned.removed, "journal"), " (", format_bytes(pruned.bytes),
             "); journals are kept ", describe_retention(retention.age_ms, retention.bytes)));
  if (pruned.unsent == 0) return {};
  say_more(with_unsent ? concat("the collector never got all of ", pruned.unsent, " of them")
                       : concat("kept ", counted(pruned.unsent, "old journal"),
                                " that the collector has not got; see redoubt log --send, or give "
                                "them up with redoubt prune --unsent"));
  return {};
}

Result<int> prune(const store::Host& host, const Arguments& arguments) {
  if (arguments.has("kept-home")) return prune_kept_home(host, arguments);
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  const store::State& state = sandboxes.state();
  TRY(change_retention(state, arguments));
  client::Pruned pruned = TRY(sandboxes.prune(arguments.has("all")));
  say(concat("removed ", pruned.removed, pruned.removed == 1 ? " sandbox" : " sandboxes", ", kept ",
             pruned.kept));
  if (pruned.kept > 0 && !arguments.has("all"))
    say_more("those that are named or have changes go with: redoubt prune --all");
  for (const Result<>& step :
       {prune_images(state, arguments.has("all")), prune_cache_mounts(state, arguments.has("all")),
        prune_mirrors_and_history(state, arguments.has("all")), prune_frozen_copies(state),
        prune_old_journals(state, arguments.has("unsent")), sandboxes.remove_leftovers()}) {
    if (!step) pruned.failures.push_back(step.error());
  }
  for (const Error& error : pruned.failures) say(error);
  return pruned.failures.empty() ? 0 : kRefusedStatus;
}

}  // namespace

Command list_command() {
  return {"list",
          "[--json]",
          "List the running and kept sandboxes.",
          {.options = {{"json", "", "print them as JSON"}}},
          list,
          {"list"}};
}

Command prune_command() {
  return {
      "prune",
      "[OPTIONS]",
      "Remove spent sandboxes and images, and old journals, mirrors, history and homes.",
      {.options =
           {{"all", "",
             "remove every sandbox that is not running, with its changes, and all mirrors, undo "
             "data, kept homes and build caches; without this, only sandboxes that have neither a "
             "name nor "
             "changes go"},
            {"kept-home", "",
             "only remove this project's conversations, memory and package caches"},
            {"state-age", "TIME|unlimited",
             "from now on, keep unused mirrors, undo data and kept homes this long; default: 30d"},
            {"state-size", "SIZE|unlimited",
             "from now on, keep them up to this size in all; default: 10GiB"},
            {"journal-age", "TIME|unlimited", "from now on, keep journals this long; default: 90d"},
            {"journal-size", "SIZE|unlimited",
             "from now on, keep journals up to this size in all; default: 4GiB"},
            {"unsent", "", "also remove old journals that the collector has not got"}}},
      prune,
      {"prune", "prune --kept-home", "prune --journal-age 30d"}};
}

}  // namespace redoubt::cli
