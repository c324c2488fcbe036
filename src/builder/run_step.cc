#include <algorithm>
#include <csignal>

#include "base/path.h"
#include "builder/grants.h"
#include "builder/step_sandbox.h"
#include "builder/steps.h"
#include "lifecycle/locked_sandbox.h"
#include "policy/describe.h"
#include "rootfs/build_step_plan.h"
#include "snapshot/commit.h"
#include "store/cache_mounts.h"

namespace redoubt::builder {
namespace {

using dockerfile::RunMount;
using MountKind = backend::Mount::Kind;

constexpr const char* kBoundName = "bound";

// What a step could have fetched only by the user's leave must not reach a build that lacks it.
Strings private_grants(const Session& session) {
  const policy::Policy& policy = session.policy();
  Strings grants = policy_inputs(policy, session.project());
  // An optional secret may have no value.
  for (const secrets::Secret& secret : session.vault().secrets())
    grants.push_back(concat("has ", secret.grant.variable));
  for (const std::string& name : policy.passed_variables) {
    grants.push_back(session.vault().redact(
        concat(name, "=", variable(session.sandboxes().host().environment, name))));
  }
  return grants;
}

void describe_sandboxes(const Session& session) {
  Observer& observer = session.observer();
  observer.on_notice(
      {"root: each RUN can be root of its sandbox, which gives it no right on this machine"});
  Strings settings = session.policy().copy_to_home;
  for (const auto& [path, text] : session.policy().home_files) {
    if (rootfs::variable_for_home_file(path).empty()) settings.push_back(path);
  }
  if (!settings.empty())
    observer.on_notice({"a RUN has the image's home, so it does without " + join(settings, ", ")});
}

Failure explain_failed_run(const client::ExecOutcome& outcome, const std::string& sandbox_id) {
  if (outcome.end == client::ExecOutcome::End::kNotStarted)
    return fail(outcome.message, "check that an earlier step puts it in the image, and on PATH");
  if (!outcome.message.empty()) return Failure(outcome.cause());
  const std::string failed = concat("RUN failed with status ", outcome.status);
  if (outcome.status == 128 + SIGXFSZ)
    return fail(ErrorKind::kFailedInside, failed + ": a file grew too large", "raise --disk");
  return fail(ErrorKind::kFailedInside, failed,
              "see its output above, and: redoubt log " + sandbox_id);
}

class RunStep {
 public:
  RunStep(const StepInputs& inputs, const ImageRef& base, const dockerfile::Run& run)
      : inputs_(inputs), session_(inputs.session), base_(base), run_(run) {}

  Result<ImageRef> perform() {
    const Result<std::string> key = prepare();
    // A step that went on after a refusal may do better under another policy.
    const std::string policys_key =
        cache_key("refused", key.value_or(""), policy::policy_json(session_.policy()));
    ImageRef cached = key ? TRY(session_.recall(*key)) : nullptr;
    if (key && !cached) cached = TRY(session_.recall(policys_key));
    inputs_.announce(cached != nullptr);
    if (!key) return Failure(key.error());
    if (cached) return cached;

    if (session_.is_first("RUN")) describe_sandboxes(session_);
    const auto sandbox = TRY(StepSandbox::start(session_, TRY(sandbox_request())));
    const client::ExecOutcome outcome = TRY(sandbox->run_shown(run_.command));
    if (outcome.status != 0 || !outcome.message.empty())
      return explain_failed_run(outcome, sandbox->id());
    const snapshot::PackedChanges changes = TRY(pack(sandbox->id()));
    const bool was_refused = sandbox->finish().refused > 0;
    for (const snapshot::LeftOut& file : changes.left_out)
      session_.observer().on_notice(
          {concat("not in the image as it was written: ", file.path, ": ", file.reason)});
    if (const uint64_t more = changes.left_out_count - changes.left_out.size(); more > 0)
      session_.observer().on_notice({concat("nor are ", more, " more")});
    const ImageRef made =
        changes.entries > 0 ? TRY(session_.add_layer(base_, changes.archive.get())) : base_;
    return session_.remember(was_refused ? policys_key : *key, made);
  }

 private:
  // Makes an image of each bound source, and gives the step's key in the cache.
  Result<std::string> prepare() {
    if (!base_) return fail("RUN needs a program, and the image is empty", "COPY one in first");
    Strings inputs = private_grants(session_);
    for (RunMount& mount : run_.mounts) {
      if (mount.kind == RunMount::Kind::kCache) inputs.push_back(session_.project());
      if (mount.kind != RunMount::Kind::kBind) continue;
      const dockerfile::Copy copy{.from = std::exchange(mount.from, {}),
                                  .sources = {{.value = mount.source}},
                                  .destination = concat("/", kBoundName)};
      const StepInputs quietly{session_, inputs_.context, inputs_.image_of, [](bool) {}};
      const ImageRef bound = TRY(perform_copy(quietly, nullptr, copy));
      if (!bound) return fail(concat("nothing matches the mount's source ", mount.source));
      bound_[mount.target] = bound;
      inputs.push_back(files_key(bound));
    }
    return cache_key("run", files_key(base_), run_, inputs);
  }

  Result<backend::Mount> cache_mount(const RunMount& mount) {
    const std::string name =
        cache_key("mount", session_.options().sandbox.owner, session_.project(), mount.source,
                  mount.mode, mount.uid, mount.gid);
    const store::CacheMountRequest request{
        .name = name,
        .mode = mount.mode,
        .uid = mount.uid,
        .gid = mount.gid,
        .is_emptied = !session_.options().uses_cache && session_.is_first(name)};
    if (!caches_.contains(name))
      caches_[name] = TRY(store::open_cache_mount(session_.sandboxes().state(), request));
    return backend::Mount{.kind = mount.is_writable ? MountKind::kWritable : MountKind::kGranted,
                          .source = caches_.at(name).files};
  }

  Result<backend::Mount> mount_for(const RunMount& mount) {
    if (mount.kind == RunMount::Kind::kCache) return cache_mount(mount);
    if (mount.kind == RunMount::Kind::kTmpfs) return backend::Mount{.kind = MountKind::kMemory};
    if (mount.kind == RunMount::Kind::kScript)
      return backend::Mount{.kind = MountKind::kScript, .source = mount.source};
    const image::LayerStack& files = bound_.at(mount.target)->root;
    const FileStatus status = TRY(files.status(kBoundName)).value_or(FileStatus{});
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
      return fail("the mount's source is neither a file nor a directory");
    return backend::Mount{.kind = mount.is_writable && S_ISDIR(status.st_mode)
                                      ? MountKind::kLayered
                                      : MountKind::kGranted,
                          .source = join_path(files.paths().at(0), kBoundName)};
  }

  Result<client::RunRequest> sandbox_request() {
    rootfs::BuildStep step{.variables = run_.variables, .directory = run_.directory};
    // Every build locks its caches in the same order.
    std::ranges::sort(run_.mounts, {}, &RunMount::source);
    for (const RunMount& mount : run_.mounts)
      step.mounts.emplace_back(TRY(mount_for(mount))).target = mount.target;
    client::RunRequest request = session_.sandbox_request(std::move(step));
    request.image = base_->record.digest;
    request.root = true;
    request.user = run_.user;
    if (!run_.has_network) {
      policy::Narrowing& narrowing = request.policy.narrowing;
      narrowing = {.limits_network = true,
                   .limits_reading = narrowing.limits_reading,
                   .read = narrowing.read};
    }
    return request;
  }

  Result<snapshot::PackedChanges> pack(const std::string& id) const {
    const client::Sandboxes& sandboxes = session_.sandboxes();
    const auto frozen =
        TRY(lifecycle::LockedSandbox::lock(sandboxes.host(), sandboxes.state(), id));
    const auto stored = TRY(store::StoredSandbox::open(sandboxes.state().directory(), id));
    snapshot::CommitRequest request{.state = sandboxes.state(), .sandbox = stored};
    for (const secrets::Secret& secret : session_.vault().secrets())
      request.secrets.insert(request.secrets.end(), secret.values.begin(), secret.values.end());
    return snapshot::pack_changes(session_.job(), request);
  }

  const StepInputs& inputs_;
  Session& session_;
  const ImageRef& base_;
  dockerfile::Run run_;
  std::map<std::string, ImageRef> bound_;  // by target
  std::map<std::string, store::CacheMount> caches_;
};

}  // namespace

Result<ImageRef> perform_run(const StepInputs& inputs, const ImageRef& base,
                             const dockerfile::Run& run) {
  return RunStep(inputs, base, run).perform();
}

}  // namespace redoubt::builder
