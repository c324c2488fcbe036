#include "snapshot/commit.h"

#include <algorithm>

#include "base/path.h"
#include "base/report.h"
#include "base/unicode.h"
#include "image/unpack/worker_link.h"
#include "snapshot/pack_plan.h"
#include "store/kept_home/kept_home.h"
#include "store/placeholders.h"
#include "store/sandbox_layout.h"
#include "store/sandbox_trees.h"
#include "store/stored_authority.h"

namespace redoubt::snapshot {
namespace {

// Docker takes no more than 125 layers, so a snapshot over more than this many takes the place of
// the upper half.
constexpr size_t kMostBaseLayers = 100;

std::string inside(const std::string& target, const std::string& path = {}) {
  return join_path(target.substr(1), path);
}

// The directories of its plan stay as they are while it lives.
class PackPlanner {
 public:
  PackPlanner(const CommitRequest& request, store::SandboxLayout layout)
      : request_(request), own_(request.sandbox.directory()), layout_(std::move(layout)) {}

  Result<PackPlan> plan(const image::Image* image) {
    const store::SandboxRecord& record = request_.sandbox.record();
    if (record.is_root) plan_.ids = TRY(confine::find_id_map(record.own_uid, record.own_gid));
    plan_.secrets = request_.secrets;
    for (std::string& placeholder : TRY(store::placeholders_of(request_.sandbox)))
      plan_.secrets.push_back(std::move(placeholder));
    plan_.authority = TRY(store::open_authority(request_.state.directory())).parts.certificate;
    add_generated();
    TRY(add_system());
    if (request_.takes_home)
      TRY(add_home(image != nullptr && !record.is_root ? image->record.home : ""));
    if (request_.takes_workspace) TRY(record.project.empty() ? add_scratch() : add_project());
    return std::move(plan_);
  }

 private:
  void add_generated() {
    for (const auto& [path, file] : layout_.generated) {
      plan_.generated_digests[inside(path)] = file.digests;
      if (!file.lines.empty()) plan_.generated_lines[inside(path)] = file.lines;
    }
    for (const std::string& path : layout_.mount_points) plan_.mount_points.insert(inside(path));
  }

  Result<> add_system() {
    const std::string copy = join_path(store::StoredSandbox::kSystemName, "copy");
    if (own_.has(copy)) {
      plan_.trees.push_back({.directories = {own_.path_of(copy)}});
    } else {
      plan_.trees.push_back({.directories = TRY(store::written_layers(own_, store::kSystemTree)),
                             .in_image = std::string()});
    }
    return {};
  }

  Result<> add_own_tree(const store::SandboxTree& tree, const store::SandboxLayout::Tree& place,
                        const std::string& in_image) {
    if (place.target.empty()) return {};
    plan_.trees.push_back({inside(place.target), TRY(store::written_layers(own_, tree))});
    if (place.shows_image) plan_.trees.back().in_image = in_image.empty() ? place.target : in_image;
    return {};
  }

  Result<> add_home(const std::string& in_image) {
    const std::string& home = layout_.home.target;
    if (home.empty()) return {};
    for (const std::string& path : layout_.settings)
      plan_.withheld[inside(home, path)] = "redoubt put those settings there";
    if (const auto terms = TRY(store::home_terms_of(own_))) {
      for (const policy::KeptPath& path : terms->selection.paths) {
        if (path.kind != policy::KeptPath::Kind::kCache)
          plan_.withheld_patterns[inside(home, path.pattern)] =
              "it belongs to the project's kept home";
      }
    }
    TRY(add_own_tree(store::kHomeTree, layout_.home, in_image));
    kept_ = TRY(store::open_kept_layers(request_.state.directory(), own_));
    Strings& directories = plan_.trees.back().directories;
    directories.insert(directories.end(), kept_.directories.begin(), kept_.directories.end());
    return {};
  }

  Result<> add_scratch() { return add_own_tree(store::kScratchTree, layout_.scratch, ""); }

  Result<> add_project() {
    const store::SandboxTree* tree = &store::kProjectTree;
    for (const workspace::WorkspaceRoot& root : request_.sandbox.workspace_spec().roots) {
      TRY(add_host_tree(root, *tree));
      tree = &store::kGitTree;
    }
    return {};
  }

  Result<> add_host_tree(const workspace::WorkspaceRoot& root, const store::SandboxTree& tree) {
    const std::string link =
        TRY(read_link(-1, join_path(root.store, workspace::kSnapshotLinkName)));
    const workspace::Snapshot::Ref mirror = TRY(
        workspace::open_snapshot(request_.state.directory(), parent_path(link), base_name(link)));
    Strings directories = TRY(store::written_layers(own_, tree));
    const Strings& names = workspace::is_copy(root) ? Strings() : mirror->layer_names();
    for (auto name = names.rbegin(); name != names.rend(); ++name)
      directories.push_back(mirror->layers_directory().path_of(*name));
    plan_.trees.push_back({inside(root.host), std::move(directories)});

    // git needs its settings, of which the sandbox has only a copy without credentials.
    for (const workspace::ManifestRow& row : mirror->manifest().rows()) {
      if (!row.has(workspace::ManifestRow::kHidden | workspace::ManifestRow::kRedacted)) continue;
      const std::string path(mirror->manifest().path_of(row));
      const bool is_gits = &tree == &store::kGitTree || contains(split(path, '/'), ".git");
      if (!is_gits && mirror->is_hidden(path))
        plan_.withheld[inside(root.host, path)] = "it is hidden from sandboxes";
    }
    return {};
  }

  const CommitRequest& request_;
  const Directory& own_;
  store::SandboxLayout layout_;
  PackPlan plan_;
  store::KeptLayers kept_;
};

Strings layer_directories(const image::LayerStack& stack) {
  Strings paths = stack.paths();
  std::ranges::transform(paths, paths.begin(), parent_path);
  return paths;
}

Result<> plan_base(const image::ImageStore& store, const image::Image& image, bool may_squash,
                   PackPlan& plan, PackedChanges& changes) {
  plan.base = plan.image = layer_directories(image.root);
  if (!may_squash || image.record.layers.size() < kMostBaseLayers) return {};
  changes.base_layers = kMostBaseLayers / 2;
  const image::StoredLayer top =
      TRY(store.find_layer(image.record.layers[changes.base_layers - 1]));
  plan.base = layer_directories(TRY(image::open_stack(store.directory(), top.record.stack)));
  return {};
}

Result<PackReport> run_packer_on(const PackPlan& plan, int archive,
                                 const image::Progress& progress) {
  image::WorkerLink packer(
      TRY(confine::Worker::start({.role = kPackerRole,
                                  .name = "the packer",
                                  .descriptors = {archive},
                                  .reaches_any_owner = plan.ids.has_value()})));
  PackReport report;
  const image::WorkerLink::OnWait on_wait = [&] { return progress("packing", report.bytes, 0); };
  TRY(packer.send(plan, on_wait));
  while (!report.is_done) {
    report = TRY(packer.receive<PackReport>(on_wait));
    TRY(on_wait());
  }
  return report;
}

}  // namespace

Result<PackedChanges> pack_changes(const image::ImageJob& job, const CommitRequest& request) {
  const store::SandboxRecord& record = request.sandbox.record();
  auto layout = store::SandboxLayout::load(request.sandbox.directory());
  if (!layout || !layout->has_mounts) {
    return fail(concat("it is not known which files of ", record.name, " redoubt put there"),
                concat("stop it if it runs, and run it once more: redoubt run --name ", record.name,
                       " -- true"));
  }
  std::optional<image::Image> image;
  if (!record.image_digest.empty()) image = TRY(job.store.find_digest(record.image_digest));

  PackedChanges changes{
      .archive = TRY(image::make_archive_file(job.store)),
      .home = layout->home.target,
      .workspace = record.project.empty() ? layout->scratch.target : record.project};
  PackPlanner planner(request, std::move(*layout));
  PackPlan plan = TRY(planner.plan(image ? &*image : nullptr));
  plan.most_bytes = job.most_bytes;
  if (image) TRY(plan_base(job.store, *image, request.takes_home, plan, changes));
  PackReport report = TRY(run_packer_on(plan, changes.archive.get(), job.progress));
  changes.entries = report.entries;
  changes.left_out = std::move(report.left_out);
  changes.left_out_count = report.left_out_count;
  // A name may be what gave a secret away.
  for (LeftOut& one : changes.left_out) {
    for (const std::string& secret : request.secrets) {
      if (!secret.empty()) one.path = replace_all(one.path, secret, "[secret]");
    }
  }
  return changes;
}

void say_left_out(const PackedChanges& changes) {
  if (changes.left_out_count == 0) return;
  say("not in the image as the sandbox has it:");
  for (const LeftOut& one : changes.left_out)
    say_more(concat(printable(one.path), ": ", printable(one.reason)));
  if (changes.left_out_count > changes.left_out.size())
    say_more(concat("and ", changes.left_out_count - changes.left_out.size(), " more"));
}

}  // namespace redoubt::snapshot
