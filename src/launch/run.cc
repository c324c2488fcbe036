#include "launch/run.h"

#include <unistd.h>

#include "backend/container/container.h"
#include "backend/container/host_trees.h"
#include "backend/microvm/microvm.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/report.h"
#include "launch/root_choice.h"
#include "lifecycle/garbage_collection.h"
#include "lifecycle/locked_sandbox.h"
#include "lifecycle/selection.h"
#include "policy/ceiling.h"
#include "profiles/endpoint_consent.h"
#include "profiles/users_policy.h"
#include "rootfs/build_step_plan.h"
#include "rootfs/home_settings.h"
#include "rootfs/image_mounts.h"
#include "rootfs/layers.h"
#include "rootfs/layout_notes.h"
#include "rootfs/root_sandbox.h"
#include "rootfs/rootfs_plan.h"
#include "secrets/plain_variables.h"
#include "store/id_range.h"
#include "store/images.h"
#include "store/kept_home/kept_home.h"
#include "store/placeholders.h"
#include "store/project.h"
#include "store/read_ledger.h"
#include "store/sandbox_layout.h"
#include "store/token_file.h"
#include "supervisor/console.h"
#include "supervisor/egress/settings.h"

namespace redoubt::launch {
namespace {

// All that is read and checked before anything is stored or started.
struct Grants {
  std::string project;
  policy::LoadedPolicy loaded;
  secrets::Vault vault;
  supervisor::EgressSettings egress;
  approvals::ApprovalSettings approvals;
  std::optional<image::Image> image;
  std::optional<backend::MachineChoice> machine;  // none: the container back end
  bool trace_missing = false;
  bool is_root = false;
};

// The kept sandbox that the request names, locked.
Result<std::optional<store::StoredSandbox>> find_kept(const store::Host& host,
                                                      const store::State& state,
                                                      const RunRequest& request) {
  if (request.name.empty()) return std::nullopt;
  TRY(store::check_sandbox_name(request.name));
  auto kept = TRY(state.find(request.name));
  if (!kept) return std::nullopt;
  TRY(lifecycle::follow_moved_project(host, state, *kept));
  TRY(kept->lock());
  if (TRY(lifecycle::is_running(*kept))) {
    return fail(concat("the sandbox ", request.name, " is running already"),
                "wait for it, choose another name, or: redoubt stop " + request.name);
  }
  if (request.discard_at_exit && !request.is_fork) {
    return fail(
        concat("--rm would also discard what the sandbox ", request.name, " has from earlier runs"),
        "leave --rm out, or first: redoubt discard " + request.name);
  }
  if ((request.is_fresh || !request.owner.empty()) && kept->directory().has(store::kKeptHomeName)) {
    return fail(concat("the sandbox ", request.name, " has the project's kept home already"),
                "leave --fresh out, or choose another name");
  }
  return kept;
}

Result<std::string> project_of(const store::Host& host, const RunRequest& request,
                               const std::optional<store::StoredSandbox>& kept) {
  if (kept && request.workspace.empty() && !request.no_workspace) {
    const store::SandboxRecord& record = kept->record();
    if (record.project.empty()) return record.project;
    if (record.belongs_to(host.directory)) return store::choose_project(host, record.project);
  }
  std::string project =
      request.no_workspace ? "" : TRY(store::choose_project(host, request.workspace));
  if (!kept || kept->record().project == project) return project;
  const std::string& own = kept->record().project;
  return fail(
      concat("the sandbox ", request.name, own.empty() ? " has no workspace" : " belongs to ", own),
      "run it as it was first run, or choose another name");
}

Result<policy::LoadedPolicy> load_policy_of(const store::Host& host, const RunRequest& request,
                                            const std::string& project) {
  policy::LoadedPolicy loaded = TRY(
      profiles::load_owners_policy(host, request.build_step ? request.build_step->project : project,
                                   request.policy, request.owner));
  if (!request.build_step) return loaded;
  loaded.policy.copy_to_home.clear();
  loaded.policy.published.clear();
  return loaded;
}

Result<Grants> read_grants(const store::Host& host, const RunRequest& request,
                           std::string project) {
  const std::string& policys_project = request.build_step ? request.build_step->project : project;
  policy::LoadedPolicy loaded = TRY(as_bad_input(load_policy_of(host, request, project)));
  // A build has said them once for all its steps.
  for (const std::string& notice : request.build_step ? Strings() : loaded.notices) say(notice);
  supervisor::EgressSettings egress =
      TRY(supervisor::read_egress_settings(loaded.policy, host.environment));
  secrets::Vault vault =
      TRY(secrets::Vault::open(loaded.policy.secrets, host.environment, policys_project));
  TRY(profiles::require_endpoint_consent(host, loaded.policy, vault));
  for (const std::string& notice :
       TRY(secrets::check_plain_variables(loaded.policy, host.environment, vault)))
    say(notice);
  approvals::ApprovalSettings approvals{request.approvals, loaded.saved_grants, policys_project};
  return Grants{std::move(project), std::move(loaded), std::move(vault), std::move(egress),
                std::move(approvals)};
}

void describe_run(store::SandboxRecord& record, const store::Host& host, const RunRequest& request,
                  const Grants& grants) {
  const policy::Policy& policy = grants.loaded.policy;
  record.project_identity = record.project.empty() ? "" : workspace::identity_of(record.project);
  record.started_in = host.directory;
  record.started_ns = wall_clock_ns();
  record.discard_at_exit = request.discard_at_exit;
  record.command.clear();
  for (const std::string& word : request.command)
    record.command.push_back(grants.vault.redact(word));
  record.hide = policy.hide;
  for (std::string& pattern : rootfs::secret_files_in(policy, grants.project))
    record.hide.push_back(std::move(pattern));
  record.show = policy.show;
  for (const std::string& path : grants.loaded.files) {
    if (!contains(record.policy_files, path)) record.policy_files.push_back(path);
  }
  record.finished = false;
  // For good: what a tenant of the API has written must never reach a kept home.
  record.is_fresh =
      record.is_fresh || request.is_fresh || request.discard_at_exit || !request.owner.empty();
  record.owner = request.owner;
}

Result<store::StoredSandbox> store_sandbox(const store::Host& host, const store::State& state,
                                           const RunRequest& request, const Grants& grants,
                                           std::optional<store::StoredSandbox> kept) {
  if (kept) {
    TRY(rootfs::seed_missing_layout(*kept, host.home));
    describe_run(kept->record(), host, request, grants);
    TRY(kept->save_durably());
    return std::move(*kept);
  }
  store::SandboxRecord record{
      .name = request.name, .project = grants.project, .owner = request.owner};
  if (grants.image) {
    record.image = request.image;
    record.image_digest = grants.image->record.digest;
  }
  if (grants.is_root && grants.image)
    TRY(rootfs::describe_root(record, *grants.image, request.user, !request.build_step));
  const std::string common =
      grants.project.empty() ? "" : workspace::find_git_directories(grants.project).common;
  if (!is_within(common, grants.project)) record.git_directory = common;
  describe_run(record, host, request, grants);
  return state.create(std::move(record));
}

std::vector<uint16_t> routed_ports(const policy::Policy& policy) {
  std::vector<uint16_t> ports;
  for (const auto& [from, to] : policy.routes) {
    if (from.host == "localhost") ports.push_back(from.port);
  }
  return ports;
}

Result<std::optional<backend::MachineChoice>> choose_backend(const RunRequest& request) {
  if (request.backend != "microvm") return std::nullopt;
  backend::MachineChoice choice = TRY(backend::choose_machine(request.accel, request.kernel));
  if (choice.is_emulated) {
    say("the microVM is emulated in software: that is slow and, by QEMU's own policy, is not a "
        "security boundary");
  }
  return choice;
}

// What git and redoubt need to find their settings and state, and no secret.
Environment sync_environment(const store::Host& host, const store::State& state) {
  Environment environment = {{"REDOUBT_HOME", state.directory().path()}};
  for (const auto& [name, value] : host.environment) {
    if (contains(
            Strings{"HOME", "PATH", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM",
                    "GIT_CONFIG_NOSYSTEM", "ASAN_OPTIONS", "UBSAN_OPTIONS"},
            name)) {
      environment[name] = value;
    }
  }
  return environment;
}

class Launcher {
 public:
  Launcher(const store::Host& host, const store::State& state, const store::StoredSandbox& sandbox,
           Grants& grants, supervisor::RunningPolicy& running)
      : host_(host),
        state_(state),
        sandbox_(sandbox),
        grants_(grants),
        running_(running),
        policy_(running.current()) {}

  Result<RunOutcome> run(const RunRequest& request, const supervisor::DetachedOptions* detached) {
    const store::SandboxRecord& record = sandbox_.record();
    TRY(store::keep_placeholders(sandbox_, grants_.vault));
    plan_ = {.id = record.id,
             .host_mounts = TRY(read_mount_table()),
             .inside = backend::identity_inside(),
             .on_host = TRY(backend::identity_on_host(
                 static_cast<uint32_t>(parse_unsigned(record.id, 16).value_or(0)))),
             .streams = detached != nullptr ? backend::StreamPlan() : supervisor::Console::plan(),
             .limits = policy_.limits,
             .routed_ports = routed_ports(policy_),
             .address_pool = policy_.address_pool.value_or(net::AddressPool())};
    for (const policy::PublishedPort& port : policy_.published) {
      if (!contains(plan_.published_ports, port.inside))
        plan_.published_ports.push_back(port.inside);
    }
    if (system_image()) plan_.image = TRY(rootfs::describe_image(*system_image(), record));
    plan_.traces_lookups = grants_.trace_missing;
    plan_.runs_as_another_user = plan_.on_host.uid != geteuid();
    if (record.is_root && grants_.image) {
      TRY(store::note_id_range(sandbox_));
      TRY(plan_root_ids(plan_, record));
      TRY(rootfs::ready_root_directories(sandbox_, *grants_.image, plan_.on_host));
    }
    std::unique_ptr<backend::Backend> backend = TRY(launch());
    rootfs::Layers layers(host_, state_.directory(), sandbox_, plan_.on_host);
    TRY(or_fix(layers.prepare(policy_),
               "check that the project can be read, and that the disk has room"));
    if (grants_.machine) TRY(layers.thaw_system());
    if (!policy_.copy_to_home.empty()) {
      TRY(rootfs::note_settings(sandbox_, policy_.copy_to_home));
      TRY(rootfs::copy_home_settings(
          host_, policy_.copy_to_home, record.project,
          TRY(sandbox_.directory().subdirectory(store::StoredSandbox::kHomeName))));
    }

    auto confined = confine(*backend, layers, request);
    if (!confined && confined.error().kind == ErrorKind::kUnsupported && layers.can_fall_back()) {
      backend.reset();
      TRY(layers.fall_back_to_copy(confined.error().message));
      backend = TRY(launch());
      confined = confine(*backend, layers, request);
    }
    TRY(std::move(confined));
    for (const std::string& notice : kept_home_.notices) say(notice);
    if (backend->landlock_version() == 0) {
      say("this kernel has no Landlock, so the sandbox has one layer of protection fewer");
    }

    workspace::Workspace::Prepared prepared = layers.take_prepared();
    prepared.snapshots.clear();
    const bool has_project = !record.project.empty();
    RunOutcome outcome{.record = record,
                       .hidden = std::move(prepared.hidden),
                       .tracked = std::move(prepared.tracked),
                       .is_live = has_project && policy_.is_live == true};
    if (outcome.is_live) {
      say("live: changes reach the project as they are made, so the sandbox can run code on this "
          "machine through your editor or a dev server");
    }
    JsonObject facts;
    facts.text("workspace_mode", layers.is_copy() ? "copy" : "overlay")
        .texts("hidden", outcome.hidden);
    if (outcome.is_live) facts.flag("live", true);
    if (start_.user) facts.flag("root", true).number("user_id", start_.user->uid);
    if (request.build_step) facts.text("build", request.build_step->project);
    if (!kept_home_.paths.empty()) facts.texts("kept_home", kept_home_.paths);
    if (grants_.image) facts.text("image", record.image).text("image_digest", record.image_digest);
    outcome.ending =
        TRY(supervisor::supervise({state_,
                                   sandbox_,
                                   running_,
                                   grants_.vault,
                                   grants_.egress,
                                   grants_.approvals,
                                   *backend,
                                   plan_.streams,
                                   std::move(start_),
                                   shell_,
                                   std::move(facts),
                                   detached,
                                   {record.id, sync_environment(host_, state_),
                                    has_project && policy_.auto_sync != false, outcome.is_live}}));
    outcome.missing = backend->missing_paths();
    if (request.discard_at_exit && backend->abandon()) abandoned_ = std::move(backend);
    return outcome;
  }

 private:
  // A snapshot over the host's system gives only a home and a workspace.
  const std::optional<image::Image>& system_image() const {
    static const std::optional<image::Image> kNone;
    return grants_.image && grants_.image->record.uses_host_system ? kNone : grants_.image;
  }

  Result<std::unique_ptr<backend::Backend>> launch() const {
    if (grants_.machine)
      return backend::MicroVm::launch(plan_, *grants_.machine, state_.directory());
    return backend::Container::launch(plan_);
  }

  Result<rootfs::RootfsPlan> plan_files(std::vector<backend::Mount> own,
                                        const RunRequest& request) const {
    const auto& step = request.build_step;
    if (step && !plan_.image) own.insert(own.end(), step->mounts.begin(), step->mounts.end());
    const rootfs::RootfsSources sources{host_,
                                        state_,
                                        sandbox_,
                                        policy_,
                                        grants_.vault,
                                        plan_.host_mounts,
                                        plan_.inside,
                                        std::move(own),
                                        request.command,
                                        system_image(),
                                        step ? step->project : ""};
    if (step && plan_.image)
      return rootfs::plan_build_step(sources, sources.layers.back(), *step, plan_.on_host);
    rootfs::RootfsPlan rootfs = TRY(rootfs::plan_rootfs(sources));
    if (!request.setup_script.empty()) {
      Strings& command = rootfs.start.command;
      command.insert(command.begin(),
                     {"/bin/sh", "-c", request.setup_script + "exec \"$@\"", "sh"});
    }
    return rootfs;
  }

  Result<> confine(backend::Backend& backend, const rootfs::Layers& layers,
                   const RunRequest& request) {
    std::vector<backend::Mount> own = layers.mounts();
    std::optional<rootfs::ImageMounts> image;
    if (grants_.image) {
      image.emplace(sandbox_, *grants_.image, plan_, grants_.machine.has_value());
      const auto layout = store::SandboxLayout::load(sandbox_.directory());
      rootfs::place_workspace(own, sandbox_, *grants_.image, !layout || !layout->has_mounts);
      if (plan_.image) own.push_back(TRY(image->prepare_root()));
    }
    rootfs::RootfsPlan rootfs = TRY(plan_files(std::move(own), request));
    kept_home_ = TRY(store::attach_kept_home(
        {state_.directory(), sandbox_, policy_, rootfs.start.environment, !layers.is_copy()},
        rootfs.mounts));
    const Strings over_image = image ? TRY(image->show_in_own_trees(rootfs.mounts)) : Strings();
    TRY(rootfs::note_layout(sandbox_, rootfs.mounts, over_image));
    TRY(layers.finish_mounts(rootfs.mounts));
    start_ = std::move(rootfs.start);
    shell_ = std::move(rootfs.shell);
    etc_lock_ = std::move(rootfs.etc_lock);
    return backend.confine(std::move(rootfs.mounts));
  }

  const store::Host& host_;
  const store::State& state_;
  const store::StoredSandbox& sandbox_;
  Grants& grants_;
  supervisor::RunningPolicy& running_;
  const policy::Policy& policy_;
  backend::LaunchPlan plan_;
  init_protocol::Start start_;
  std::string shell_;
  Fd etc_lock_;
  store::KeptHomeRun kept_home_;
  std::unique_ptr<backend::Backend> abandoned_;  // its files are quicker to remove while it lives
};

Result<> settle(const store::Host& host, const store::State& state, bool discard,
                RunOutcome& outcome) {
  const auto sandbox = TRY(lifecycle::LockedSandbox::lock(host, state, outcome.record.id));
  // Another run of the same name may have taken over already.
  if (sandbox->is_running()) return {};
  if (outcome.is_live) outcome.live_apply = TRY(sandbox->apply_live()).id;
  if (discard) return sandbox->discard();
  const auto reviewed = sandbox->summarise();
  // A sandbox that stays can still be discarded, so its memory and caches wait for an apply.
  const bool stays =
      !reviewed || reviewed->has_changes || (outcome.record.is_named() && !outcome.is_live);
  const auto saved = sandbox->save_home(!stays);
  if (!reviewed) return Failure(reviewed.error());
  outcome.files_changed = reviewed->files;
  outcome.commits = reviewed->commits;
  outcome.has_changes = reviewed->has_changes;
  outcome.elsewhere = reviewed->elsewhere;
  outcome.kept_home = TRY(saved);
  return outcome.has_changes || outcome.record.is_named() ? sandbox->keep() : sandbox->retire();
}

}  // namespace

Result<RunOutcome> run_sandbox(const store::Host& host, const store::State& state,
                               const RunRequest& request,
                               const supervisor::DetachedOptions* detached) {
  auto kept = TRY(find_kept(host, state, request));
  const bool is_new = !kept;
  Grants grants = TRY(read_grants(host, request, TRY(project_of(host, request, kept))));
  supervisor::RunningPolicy policy(host, grants.project, request.policy, grants.loaded.policy,
                                   [&] { return load_policy_of(host, request, grants.project); });
  TRY(policy.inherit(request.rule_edits));
  grants.image = TRY(store::choose_image(state, request.image, kept, request.owner));
  grants.trace_missing = request.trace_missing;
  if (grants.trace_missing && grants.image && !grants.image->record.uses_host_system) {
    return fail("--trace-missing compares with the host's system, which an image replaces",
                "leave it out, and add what is missing to the image");
  }
  TRY(policy::check_backend_allowed(grants.loaded.policy,
                                    request.backend.empty() ? "container" : request.backend));
  grants.is_root = TRY(choose_root(request, kept, grants.image, grants.loaded.policy));
  grants.machine = TRY(choose_backend(request));
  const std::string fix = concat("check that ", state.directory().path(),
                                 " can be written, or set REDOUBT_HOME to another directory");
  const store::StoredSandbox sandbox =
      TRY(or_fix(store_sandbox(host, state, request, grants, std::move(kept)), fix));

  if (grants.is_root && !request.build_step)
    say("root: the command can be root of the sandbox, which gives it no right on this machine");
  const bool has_token_cap = policy.current().limits.tokens.has_value();
  TRY(or_fix(store::begin_token_file(sandbox.directory(), has_token_cap, request.is_fork,
                                     request.read_ledger),
             fix));

  Launcher launcher(host, state, sandbox, grants, policy);
  auto outcome =
      store::ReadLedger::begin_run(sandbox.directory(), request.read_ledger).and_then([&] {
        return launcher.run(request, detached);
      });
  if (!outcome && is_new) ignore_failure(sandbox.remove());
  if (!outcome) return or_fix(std::move(outcome), fix);
  if (auto settled = settle(host, state, request.discard_at_exit, *outcome);
      !settled && !settled.error().is_not_found()) {
    outcome->review_failure = settled.error();
  }
  lifecycle::collect_garbage(state);
  return outcome;
}

}  // namespace redoubt::launch
