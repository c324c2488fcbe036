#include "workspace/worker_broker.h"

#include <algorithm>

#include "base/clock.h"
#include "base/link_walk.h"
#include "base/path.h"
#include "confine/worker.h"
#include "workspace/git_allowlist.h"
#include "workspace/git_settings.h"
#include "workspace/hiding/credential_files.h"

namespace redoubt::workspace {
namespace {

using namespace protocol;

constexpr size_t kMostObjectDirectories = 256;

Failure overstepped(std::string_view what) {
  return fail(concat("the workspace worker was stopped: it asked for ", what),
              "report this as a bug; do not apply this sandbox if you distrust it");
}

bool is_plain_path(const std::string& path) {
  return path.starts_with('/') && absolute_path("/", path) == path;
}

Result<Strings> nothing_unless_failed(const Result<>& result) {
  return result.map([] { return Strings(); });
}

}  // namespace

WorkerBroker::~WorkerBroker() {
  if (snapshots_ && has_succeeded_) snapshots_->remove_unused(parts_.spec);
}

// A worker that changes a layer may write in all of its store, which also has the record that says
// what the next worker may reach.
Result<ipc::Frame> WorkerBroker::run_guarded(const ipc::Frame& job) {
  const WorkspaceSpec& spec = parts_.spec;
  const Directory store =
      spec.guarded_files.empty() ? Directory() : TRY(Directory::open(spec.roots.at(0).store));
  const auto content = [&](const std::string& name) { return store.read(name).value_or(""); };
  Strings before;
  std::ranges::transform(spec.guarded_files, std::back_inserter(before), content);

  Result<std::optional<ipc::Frame>> outcome = std::nullopt;
  while (outcome && !outcome->has_value()) outcome = converse(job);

  for (size_t i = 0; i < before.size(); ++i) {
    const std::string& name = spec.guarded_files[i];
    if (content(name) == before[i]) continue;
    TRY(store.remove(name));
    if (!before[i].empty()) {
      TRY(store.make_subdirectory(parent_path(name)));
      TRY(store.replace_durably(name, before[i]));
    }
    outcome =
        fail(concat(store.path_of(name), " was changed while a worker ran, and has been put back"),
             "try again; if it recurs, discard the sandbox");
  }
  for (const WorkspaceRoot& root : spec.roots) {
    if (const auto own = Directory::open(root.store))
      ignore_failure(own->remove(kScratchSpaceName));
  }
  has_succeeded_ = outcome.has_value();
  return *TRY(std::move(outcome));
}

Result<> WorkerBroker::enter_sandbox() {
  if (parts_.running != nullptr) view_ = TRY(parts_.running->enter());
  return {};
}

Result<std::optional<ipc::Frame>> WorkerBroker::converse(const ipc::Frame& job) {
  confine::Worker worker = TRY(
      confine::Worker::start({.role = kWorkerRole,
                              .name = "the workspace worker",
                              .environment = parts_.git.search_variables(),
                              .descriptors = {parts_.inotify, view_ != nullptr ? view_->fd() : -1},
                              .reaches_any_owner = parts_.spec.has_any_owner}));
  LongChannel channel(worker.channel());
  // Where a send fails, the next receive says why.
  ignore_failure(channel.send(Setup{parts_.spec, parts_.state.path(), parts_.running != nullptr,
                                    view_ != nullptr, object_directories_}));
  ignore_failure(channel.send_frame(job));
  while (true) {
    auto frame = channel.receive_frame();
    if (!frame) return Failure(worker.explain(frame.error()));
    if (frame->type == Outcome<Sync>::kType) return std::move(*frame);
    if (frame->type == ipc::Failed::kType)
      return Failure(TRY(ipc::decode<ipc::Failed>(*frame)).error());
    if (frame->type == Output::kType && parts_.output) {
      TRY(parts_.output(TRY(ipc::decode<Output>(*frame)).value));
      continue;
    }
    Result<Strings> answer = TRY(serve(*frame, channel.take_descriptor()));
    if (std::exchange(must_restart_, false)) return std::nullopt;
    ignore_failure(answer ? channel.send(Answer{std::move(*answer)})
                          : channel.send(ipc::Failed::from(answer.error())));
  }
}

WorkerBroker::Served WorkerBroker::serve(const ipc::Frame& request, const Fd& input) {
  if (request.type == RunGit::kType) return run_git(TRY(ipc::decode<RunGit>(request)).value, input);
  if (request.type == LookUp::kType) {
    const auto [fact, subject] = TRY(ipc::decode<LookUp>(request)).value;
    return look_up(fact, subject);
  }
  if (request.type == TakeSnapshots::kType && !parts_.spec.roots.empty())
    return Served(tl::in_place, take_snapshots(TRY(ipc::decode<TakeSnapshots>(request)).value));
  if (request.type == Record::kType && parts_.announce) {
    const Announcement announcement = TRY(ipc::decode<Record>(request)).value;
    return Served(tl::in_place, nothing_unless_failed(parts_.announce(announcement)));
  }
  if (request.type == AwaitFreshView::kType && view_ != nullptr)
    return Served(tl::in_place, nothing_unless_failed(parts_.running->await_fresh_view()));
  return overstepped("something that its job does not need");
}

bool WorkerBroker::is_in_roots(const std::string& path) const {
  return is_plain_path(path) && std::ranges::any_of(parts_.spec.roots, [&](const auto& root) {
           return is_within(path, root.host);
         });
}

WorkerBroker::Served WorkerBroker::run_git(const GitCall& call, const Fd& input) {
  const std::string place = absolute_path("/", call.directory);
  const bool is_ours = is_in_roots(place);
  // The project may be a part of a repository, or have a work tree of another within it.
  const bool is_related =
      git_directories_.contains(place) ||
      (!parts_.spec.roots.empty() && is_within(parts_.spec.roots[0].host, place));
  const bool signs = contains(call.arguments, "commit-tree");
  if (!(is_ours || is_related) || (signs && !parts_.may_sign) ||
      !is_allowed_git_call(call, is_ours && writes_ == Writes::kProject))
    return overstepped(concat("git ", join(call.arguments, " ").substr(0, 200), " in ", place));
  GitCall checked = call;
  checked.directory = place;
  const Result<std::string> output = parts_.git.run(checked, input.get());
  if (output && contains(call.arguments, "--show-origin")) {
    // Each setting is its origin, a NUL, its key, a line feed, its value and a NUL.
    for (const std::string& setting : split(*output, '\0')) {
      const std::string value(cut(setting, '\n').after);
      for (std::string& file : files_named_in(value, call.directory, parts_.git))
        named_files_.insert(std::move(file));
    }
  }
  return Served(tl::in_place, output.map([](const std::string& text) { return Strings{text}; }));
}

WorkerBroker::Served WorkerBroker::look_up(HostServices::Fact fact, const std::string& subject) {
  using Fact = HostServices::Fact;
  const auto& roots = parts_.spec.roots;
  const bool is_ours = is_in_roots(absolute_path("/", subject));
  bool is_allowed = is_ours || fact == Fact::kHomeOfUser;
  if (fact == Fact::kGitDirectories)
    is_allowed = is_ours || (!roots.empty() && is_within(roots[0].host, subject));
  if (fact == Fact::kScript) return read_script(subject);
  if (fact == Fact::kObjectsUnreadable) {
    TRY(add_object_directories(subject));
    return Served(tl::in_place);
  }
  if (!is_allowed) return overstepped("facts about " + subject.substr(0, 200));
  Strings words = look_up_on_host(fact, subject);
  if (fact == Fact::kGitDirectories) git_directories_.insert(words.begin(), words.end());
  return Served(tl::in_place, std::move(words));
}

WorkerBroker::Served WorkerBroker::read_script(const std::string& path) const {
  if (!named_files_.contains(path) && !contains(kGitHooks, path.substr(path.rfind('/') + 1)))
    return overstepped("the file " + path.substr(0, 200));
  // The worker can make links in its stores.
  const auto walk = walk_links(
      path, [&](const std::string& step) { return !is_within(step, parts_.state.path()); });
  Strings text = look_up_on_host(HostServices::Fact::kScript, walk ? walk->path : "");
  // A setting may name a key, as `ssh -i` does. A script that only mentions one is still read.
  const bool is_key = walk && !text[0].starts_with("#!") &&
                      (credential_kind(walk->path.substr(1)) == CredentialKind::kWhole ||
                       text[0].starts_with("-----BEGIN "));
  if (is_key) text[0].clear();
  return Served(tl::in_place, std::move(text));
}

// Landlock cannot be widened, so the worker starts again. A job can be cut short at any point.
Result<> WorkerBroker::add_object_directories(const std::string& objects) {
  const auto is_in_mirror = [&](const WorkspaceRoot& root) {
    return is_plain_path(objects) && !mirror_of(root).empty() &&
           is_within(objects, parts_.state.path_of(join_path(kMirrorsName, mirror_of(root))));
  };
  if (base_name(objects) != "objects" ||
      !(is_in_roots(objects) || std::ranges::any_of(parts_.spec.roots, is_in_mirror)))
    return overstepped("the objects in " + objects.substr(0, 200));
  for (const std::string& path : object_directories(objects)) {
    if (!is_object_store(path) || contains(object_directories_, path)) continue;
    if (object_directories_.size() == kMostObjectDirectories)
      return fail("the project's repositories borrow objects from too many others");
    object_directories_.push_back(path);
    must_restart_ = true;
  }
  return {};
}

Result<Strings> WorkerBroker::take_snapshots(const SnapshotSet::Request& request) {
  // The second job of a Follow goes on with the snapshots of the first.
  if (!snapshots_ || request.follows.empty()) {
    snapshots_.reset();
    taken_ns_ = wall_clock_ns();
    snapshots_ =
        TRY(SnapshotSet::take(parts_.spec, parts_.state, parts_.git, request, parts_.progress));
  }
  Strings words = {concat(taken_ns_)};
  for (size_t i = 0; i < snapshots_->snapshots().size(); ++i)
    words.insert(words.end(), {snapshots_->mirror_names()[i], snapshots_->snapshots()[i]->id()});
  return words;
}

}  // namespace redoubt::workspace
