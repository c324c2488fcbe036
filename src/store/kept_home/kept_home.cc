#include "store/kept_home/kept_home.h"

#include <unistd.h>

#include <algorithm>

#include "base/path.h"
#include "base/report.h"
#include "base/unicode.h"
#include "control/control_socket.h"
#include "policy/kept_paths.h"
#include "store/frozen/home_paths.h"
#include "store/frozen/thawing.h"
#include "store/kept_home/home_worker.h"
#include "store/kept_home/kept_caches.h"
#include "store/kept_home/kept_files.h"
#include "store/retention.h"
#include "workspace/overlay_tree.h"

namespace redoubt::store {
namespace {

constexpr const char* kBasesName = "base";
constexpr const char* kCacheMaskName = "mask";

// A sandbox's side of its kept home.
struct SandboxHome {
  Directory own;
  Directory home;
  Directory base;
  bool is_layered = false;

  static Result<SandboxHome> open(const Directory& sandbox) {
    SandboxHome opened{.own = TRY(sandbox.make_subdirectory(kKeptHomeName)),
                       .home = TRY(open_despite_mode(sandbox, StoredSandbox::kHomeName)),
                       .is_layered = sandbox.has(kHomeWorkName)};
    opened.base = TRY(opened.own.make_subdirectory(kBasesName));
    return opened;
  }

  PrivateCopy copy(const HomeTerms& terms) const {
    return {terms.selection, home, base, is_layered};
  }
};

Strings cache_paths(const HomeTerms& terms) {
  return policy::kept_patterns(terms.selection.paths, policy::KeptPath::Kind::kCache);
}

// The directories on the sandbox's PATH that lie in its home, as spelled and with links followed.
Strings program_directories(const Strings& environment, const std::string& mounted_at) {
  std::map<std::string_view, std::string_view> values;
  for (const std::string& assignment : environment)
    values.emplace(cut(assignment, '=').before, cut(assignment, '=').after);
  Strings found;
  for (const std::string& entry : split(values["PATH"], ':')) {
    const std::string spelled = expand_path("/", values["HOME"], entry);
    for (const std::string& path : {spelled, real_path(spelled).value_or(spelled)}) {
      const std::string_view home = is_within(path, mounted_at) ? mounted_at : values["HOME"];
      if (is_within(path, home) && path != home && !contains(found, relative_path(path, home)))
        found.push_back(relative_path(path, home));
    }
  }
  return found;
}

Result<> recover_run(const Directory& state, const HomeTerms& terms, const std::string& id,
                     Strings& notices) {
  auto sandbox = StoredSandbox::open(state, id);
  Result<> locked = sandbox ? sandbox->lock() : Failure(sandbox.error());
  if (!locked && !locked.error().is_not_found()) return locked;
  const auto own = locked ? TRY(home_terms_of(sandbox->directory())) : std::nullopt;
  if (!own || own->key != terms.key)
    return TRY(ProjectHome::use(state, terms.key, terms.project)).end_run(id);
  if (TRY(control::connect_to_control(sandbox->directory()))) return {};
  const KeptReport report = TRY(save_kept_home(state, sandbox->directory(), false));
  if (report.conversation_files > 0) {
    notices.push_back(concat("recovered the conversation of ", sandbox->record().name,
                             ", which was interrupted"));
  }
  for (std::string& warning : report.brief_warnings()) notices.push_back(std::move(warning));
  return {};
}

class HomeAttacher {
 public:
  HomeAttacher(const KeptHomeRequest& request, backend::Mount& mount)
      : request_(request), sandbox_(request.sandbox.directory()), mount_(mount) {}

  Result<KeptHomeRun> run() {
    const SandboxRecord& record = request_.sandbox.record();
    const HomeTerms earlier = home_terms_of(sandbox_).value_or(std::nullopt).value_or(HomeTerms());
    terms_ = {.key = ProjectHome::key_of(record.project, record.project_identity),
              .project = record.project,
              .selection = select_kept_paths(
                  request_.policy, earlier.selection.paths,
                  program_directories(request_.environment, mount_.target), run_.notices),
              .shown_caches = earlier.shown_caches};
    for (const policy::KeptPath& path : terms_.selection.paths)
      run_.paths.push_back("~/" + path.pattern);
    if (run_.paths.empty() && !sandbox_.has(kKeptHomeName)) return std::move(run_);
    side_ = TRY(SandboxHome::open(sandbox_));
    TRY(leave_earlier_terms(earlier));
    TRY(choose_mode());
    TRY(recover_killed_runs());

    const ProjectHome project = TRY(use_project_home());
    TRY(refresh_files(side_.copy(terms_), project));
    const Strings layers = TRY(show_caches(project));
    TRY(terms_.save(side_.own));
    run_.alive = TRY(project.begin_run(record.id, layers));
    if (side_.is_layered) layer_mount(project, layers);
    return std::move(run_);
  }

 private:
  Result<ProjectHome> use_project_home() const {
    return ProjectHome::use(request_.state, terms_.key, terms_.project);
  }

  // Its own last run may have been killed. And where its project has moved, or a path is no longer
  // kept, the base would show files that no listing sees.
  Result<> leave_earlier_terms(const HomeTerms& earlier) {
    if (earlier.key.empty()) return {};
    for (std::string& warning : TRY(save_kept_home(request_.state, sandbox_, false)).warnings)
      run_.notices.push_back(std::move(warning));
    if (earlier.key != terms_.key) {
      TRY(flatten_files(side_.copy(earlier)));
      terms_.shown_caches.clear();
    }
    const HomeListing still_kept = TRY(list_home(side_.base, terms_.selection));
    for (const auto& [path, file] : TRY(list_home(side_.base, earlier.selection)).files) {
      if (earlier.key != terms_.key || !still_kept.files.contains(path))
        TRY(side_.base.remove(path));
    }
    return {};
  }

  Result<> choose_mode() {
    if (!request_.can_overlay) TRY(flatten_files(side_.copy(terms_)));
    side_.is_layered = request_.can_overlay;
    if (!side_.is_layered) return sandbox_.remove(kHomeWorkName);
    const Directory work = TRY(sandbox_.make_subdirectory(kHomeWorkName));
    const FileStatus owner = TRY(file_status(side_.home.fd()));
    TRY(check(geteuid() == 0 ? fchown(work.fd(), owner.st_uid, owner.st_gid) : 0,
              "cannot hand over ", work.path()));
    // A volatile overlay leaves a mark here that bars the next mount.
    return work.remove("work");
  }

  // This run shows as alive first, so two that start together never wait for each other's lock.
  Result<> recover_killed_runs() {
    std::vector<ProjectHome::Run> runs;
    {
      const ProjectHome project = TRY(use_project_home());
      run_.alive = TRY(project.begin_run(request_.sandbox.record().id, {}));
      runs = TRY(project.runs());
    }
    for (const ProjectHome::Run& other : runs) {
      if (other.is_alive) continue;
      if (const auto done = recover_run(request_.state, terms_, other.id, run_.notices); !done) {
        run_.notices.push_back(
            concat("cannot recover the conversation of ", other.id, ": ", done.error().message));
      }
    }
    return {};
  }

  // Gives the layers that are to be mounted.
  Result<Strings> show_caches(const ProjectHome& project) {
    if (cache_paths(terms_).empty()) return Strings();
    const KeptCaches caches = TRY(KeptCaches::open(project));
    const Strings present = caches.present(cache_paths(terms_));
    const workspace::OverlayTree written(
        TRY(written_layers(sandbox_, kHomeTree).and_then(workspace::OverlayTree::open_layers)));
    for (const std::string& path : present) {
      if (written.covers(join_path(path, "."))) continue;
      if (side_.is_layered && !contains(terms_.shown_caches, path))
        terms_.shown_caches.push_back(path);
      if (side_.is_layered || side_.home.has(path) || TRY(caches.copy_into(side_.home, path)))
        continue;
      run_.notices.push_back(concat(
          "~/", path, " starts empty: without an overlay, the kept one is too large to copy"));
    }
    if (!side_.is_layered || present.empty()) return Strings();
    TRY(side_.own.remove(kCacheMaskName));
    TRY(caches.mask_all_but(present, TRY(side_.own.make_subdirectory(kCacheMaskName))));
    return caches.layers();
  }

  void layer_mount(const ProjectHome& project, const Strings& cache_layers) const {
    Strings layers = {""};
    if (!cache_layers.empty()) layers.push_back(side_.own.path_of(kCacheMaskName));
    for (const std::string& name : cache_layers)
      layers.push_back(project.directory().path_of(join_path(KeptCaches::kFolderName, name)));
    mount_ = {.kind = backend::Mount::Kind::kLayered,
              .target = mount_.target,
              .source = side_.base.path(),
              .upper = side_.home.path(),
              .work = sandbox_.path_of(kHomeWorkName),
              .layers = std::move(layers)};
  }

  const KeptHomeRequest& request_;
  const Directory& sandbox_;
  backend::Mount& mount_;
  HomeTerms terms_;
  SandboxHome side_;
  KeptHomeRun run_;
};

Result<> accept_caches(uint64_t most_bytes, const ProjectHome& project, const SandboxHome& side,
                       HomeTerms& terms, KeptReport& report) {
  if (cache_paths(terms).empty()) return {};
  KeptCaches caches = TRY(KeptCaches::open(project));
  // Forgotten first: adding again after an interruption must not empty the cache again.
  const Strings shown = std::exchange(terms.shown_caches, {});
  if (!shown.empty()) TRY(terms.save(side.own));
  return caches.add({.home = side.home,
                     .is_layered = side.is_layered,
                     .paths = cache_paths(terms),
                     .shown = shown,
                     .most_bytes = most_bytes},
                    report);
}

}  // namespace

Result<std::optional<HomeTerms>> home_terms_of(const Directory& sandbox) {
  auto terms = sandbox.subdirectory(kKeptHomeName).and_then(HomeTerms::load);
  if (!terms && terms.error().is_not_found()) return std::nullopt;
  return TRY(std::move(terms));
}

Result<KeptLayers> open_kept_layers(const Directory& state, const Directory& sandbox) {
  KeptLayers layers;
  const auto terms = TRY(home_terms_of(sandbox));
  if (!terms || !sandbox.has(kHomeWorkName)) return layers;
  const Directory own = TRY(sandbox.subdirectory(kKeptHomeName));
  layers.directories = {own.path_of(kBasesName)};
  if (cache_paths(*terms).empty()) return layers;
  const ProjectHome& project =
      layers.lock.emplace(TRY(ProjectHome::use(state, terms->key, terms->project)));
  const KeptCaches caches = TRY(KeptCaches::open(project));
  constexpr const char* kMaskName = "snapshot-mask";
  TRY(own.remove(kMaskName));
  TRY(caches.mask_all_but(caches.present(cache_paths(*terms)),
                          TRY(own.make_subdirectory(kMaskName))));
  layers.directories.push_back(own.path_of(kMaskName));
  for (const std::string& name : caches.layers())
    layers.directories.push_back(
        project.directory().path_of(join_path(KeptCaches::kFolderName, name)));
  return layers;
}

Result<KeptHomeRun> attach_kept_home(const KeptHomeRequest& request,
                                     std::vector<backend::Mount>& mounts) {
  const SandboxRecord& record = request.sandbox.record();
  const Directory& sandbox = request.sandbox.directory();
  const auto home =
      std::ranges::find(mounts, sandbox.path_of(StoredSandbox::kHomeName), &backend::Mount::source);
  if (record.is_fresh || record.project.empty() || home == mounts.end() ||
      (request.policy.keep.empty() && !sandbox.has(kKeptHomeName)))
    return KeptHomeRun();
  return or_fix(located(HomeAttacher(request, *home).run(), "cannot use the project's kept home"),
                "run with --fresh, or remove it: redoubt prune --kept-home");
}

Result<KeptReport> save_kept_home(const Directory& state, const Directory& sandbox,
                                  bool is_accepted) {
  const auto terms = TRY(home_terms_of(sandbox));
  if (!terms) return KeptReport();
  // Accepted caches are moved out of the home, and nothing can be moved out of a frozen copy.
  const bool has_frozen_caches = has_frozen_in_home(sandbox, cache_paths(*terms)).value_or(true);
  if (has_frozen_caches && is_accepted)
    TRY(thaw_tree(TRY(StoredSandbox::open(state, base_name(sandbox.path()))), kHomeTree));
  KeptReport report = TRY(save_home_in_worker(state, sandbox, is_accepted));
  report.has_waiting_caches = report.has_waiting_caches || (has_frozen_caches && !is_accepted);
  return report;
}

Result<KeptReport> save_kept_home_here(const Directory& state, const Directory& sandbox,
                                       bool is_accepted, Result<> (*confine)(const Strings&)) {
  KeptReport report;
  auto terms = TRY(home_terms_of(sandbox));
  if (!terms) return report;
  const SandboxHome side = TRY(SandboxHome::open(sandbox));
  const ProjectHome project = TRY(ProjectHome::use(state, terms->key, terms->project));
  const uint64_t most_bytes = Retention::load(state).value_or(Retention()).state_bytes;
  TRY(confine({side.own.path(), side.home.path(), project.directory().path()}));
  TRY(save_files(side.copy(*terms), project, is_accepted, report));
  TRY(project.end_run(base_name(sandbox.path())));
  if (is_accepted) TRY(accept_caches(most_bytes, project, side, *terms, report));
  report.has_waiting_caches = !is_accepted && has_cache_changes(side.home, cache_paths(*terms));
  return report;
}

Result<Strings> describe_waiting_memory(const Directory& sandbox) {
  Strings lines;
  const auto terms = TRY(home_terms_of(sandbox));
  if (!terms) return lines;
  const SandboxHome side = TRY(SandboxHome::open(sandbox));
  for (const std::string& path : TRY(changed_memory(side.copy(*terms)))) {
    lines.push_back(TRY(workspace::examine(side.home, path)).is_file()
                        ? "apply also keeps the memory in " + shell_word(side.home.path_of(path))
                        : "apply also removes the memory ~/" + shell_word(path));
  }
  return lines;
}

void abandon_kept_home(const Directory& state, const Directory& sandbox, const std::string& name) {
  const auto report = save_kept_home(state, sandbox, false);
  if (!report)
    return say(concat("the conversation of ", name, " may be lost: ", report.error().message));
  if (report->conversation_files > 0) say(concat("kept the conversation of ", name));
  if (const std::string dropped = report->describe_waiting(); !dropped.empty())
    say(concat("dropped what ", name, " changed in ", dropped));
}

}  // namespace redoubt::store
