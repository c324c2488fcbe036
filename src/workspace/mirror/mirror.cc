#include "workspace/mirror/mirror.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/path.h"
#include "base/version.h"
#include "workspace/mirror/bulk.h"
#include "workspace/mirror/masking.h"

namespace redoubt::workspace {
namespace {

// A link whose target is the snapshot's id and the id of the boot in which it was known to be
// whole.
constexpr const char* kLatestName = "latest";
constexpr int kMostPasses = 3;

std::string boot_id() {
  return std::string(trim(read_file("/proc/sys/kernel/random/boot_id").value_or("")));
}

// Layers are not flushed when they are made, which would slow every start after an edit. A power
// cut leaves files that are missing or short.
bool has_survived(const Snapshot& snapshot) {
  return std::ranges::all_of(snapshot.manifest().rows(), [&](const ManifestRow& row) {
    if (row.has(ManifestRow::kHidden | ManifestRow::kRacy)) return true;
    if (row.layer >= snapshot.layers().size()) return false;
    const Entry copy =
        examine(snapshot.layers()[row.layer], std::string(snapshot.manifest().path_of(row)))
            .value_or(Entry());
    if (copy.type != row.type) return false;
    if (row.has(ManifestRow::kRedacted)) return copy.size > 0;
    return copy.is_directory() || row.has(ManifestRow::kLinked) || copy.size == row.size;
  });
}

Result<> point_latest(const Directory& mirror, const std::string& id) {
  const std::string draft = concat(".redoubt-", gettid());
  TRY(mirror.remove(draft));
  TRY(mirror.make_link(draft, concat(id, " ", boot_id())));
  return mirror.move(draft, mirror, kLatestName);
}

std::string digest_of_rules(const HidingRules& rules) {
  return sha256_hex(
      JsonObject().text("by", kVersion).texts("hide", rules.hide).texts("show", rules.show).str());
}

// git writes objects before the refs that lead to them, and gc moves both. A copy made meanwhile
// may have a ref without its objects.
bool git_has_moved(const Directory& tree, const Snapshot& snapshot, bool is_git_directory) {
  const TreeManifest& manifest = snapshot.manifest();
  const ManifestRow* top = manifest.find(is_git_directory ? "" : ".git");
  if (top == nullptr) return false;
  const auto rows = manifest.rows().subspan(top - manifest.rows().data(), top->descendants + 1);
  return std::ranges::any_of(rows, [&](ManifestRow row) {
    const std::string path(manifest.path_of(row));
    row.flags &= ~ManifestRow::kRacy;
    return row.is_directory() && has_text(path, "objects") &&
           !row.matches(examine(tree, path).value_or(Entry()));
  });
}

}  // namespace

struct Mirror::Job {
  const Directory& tree;
  const std::string& project;
  const HostGit& git;
  const MirrorRequest& request;
  std::string rules;
  std::string inputs;  // what else the mask depends on, outside the tree

  bool is_current(const Snapshot& snapshot) const {
    return snapshot.facts()["rules"].text() == rules && snapshot.facts()["inputs"].text() == inputs;
  }
};

std::string Mirror::name_for(const std::string& project, const std::string& tree) {
  return sha256_hex(concat(project, '\0', tree)).substr(0, 16);
}

Result<Mirror> Mirror::open(const Directory& state, const std::string& name) {
  while (true) {
    Mirror mirror;
    mirror.directory_ = TRY(state.make_subdirectory(join_path(kMirrorsName, name)));
    TRY(mirror.lock(LOCK_SH));
    // It may have been pruned while we waited.
    const Entry now = TRY(examine(state, join_path(kMirrorsName, name)));
    if (now.inode == TRY(file_status(mirror.directory_.fd())).st_ino) return mirror;
  }
}

Result<> Mirror::lock(int how) const {
  return check(TEMP_FAILURE_RETRY(flock(directory_.fd(), how)), "cannot lock ", directory_.path());
}

Snapshot::Ref Mirror::latest() const {
  const std::string target = directory_.link_target(kLatestName).value_or("");
  const auto [id, boot, found] = cut(target, ' ');
  if (!found) return nullptr;
  Snapshot::Ref snapshot = Snapshot::open(directory_, std::string(id)).value_or(nullptr);
  if (snapshot == nullptr || boot == boot_id()) return snapshot;
  if (!has_survived(*snapshot)) return nullptr;
  ignore_failure(point_latest(directory_, snapshot->id()));
  return snapshot;
}

Result<Snapshot::Ref> Mirror::take(const Directory& tree, const std::string& project,
                                   const HostGit& git, const MirrorRequest& request) {
  Job job{tree, project, git, request, digest_of_rules(request.rules)};
  if (request.project != nullptr) {
    job.inputs = request.project->facts()["to_exclude"].str();
  } else if (is_regular_file(tree.path_of(".git"))) {
    // The index says which credential files git tracks.
    const auto index = file_status(find_git_directories(project).own + "/index");
    job.inputs = index ? Entry::from(*index).stamp() : "";
  }
  futimens(directory_.fd(), nullptr);
  const bool skips_bulk = request.follows != nullptr;
  Snapshot::Ref old = skips_bulk ? request.follows : latest();
  const auto check_rows = [&] {
    return old ? find_stale_rows(tree, old->manifest(), skips_bulk) : std::vector<char>();
  };
  std::vector<char> stale = check_rows();
  if (old && stale.empty() && job.is_current(*old)) return old;

  if (!skips_bulk) {
    // Of many runs that start together, one copies and the others find it done.
    TRY(lock(LOCK_EX));
    if (Snapshot::Ref newer = latest(); newer && (!old || newer->id() != old->id())) {
      old = std::move(newer);
      stale = check_rows();
      if (stale.empty() && job.is_current(*old)) return old;
    }
  }
  has_grown_ = true;
  for (int pass = 1;; ++pass) {
    old = TRY(advance(job, old.get(), stale));
    if (pass == kMostPasses || !git_has_moved(tree, *old, request.project != nullptr)) break;
    stale = check_rows();
  }
  if (!skips_bulk) TRY(point_latest(directory_, old->id()));
  return old;
}

Result<Snapshot::Ref> Mirror::advance(const Job& job, const Snapshot* old,
                                      const std::vector<char>& stale) const {
  const ScanOptions options{
      .skips_bulk = job.request.follows != nullptr,
      .replans_all = old != nullptr && old->facts()["rules"].text() != job.rules};
  MaskPlanner planner(job.tree, job.request.rules, job.project);
  Scan scan = TRY(
      scan_tree(job.tree, old != nullptr ? &old->manifest() : nullptr, stale, options, planner));
  mark_bulk(scan, job.tree, job.git);
  judge_contents(scan, planner, options);
  const Mask mask = planner.finish(
      job.git, job.request.project ? job.request.project->facts()["to_exclude"] : JsonValue());
  put_mask(scan, mask, old);
  const LayerStack stack = TRY(build_layer(
      scan, job.tree, TRY(directory_.make_subdirectory(kLayersName)), old, job.request.progress));

  TreeManifest::Builder manifest(scan.rows.size());
  Strings synthetic;
  for (const ScannedRow& one : scan.rows) {
    manifest.add(one.path, one.row);
    if (one.row.has(ManifestRow::kSynthetic)) synthetic.emplace_back(one.path);
  }
  Strings weights;
  for (const uint64_t weight : stack.weights) weights.push_back(concat(weight));
  JsonObject facts = mask.facts();
  facts.text("tree", job.tree.path()).text("rules", job.rules).text("inputs", job.inputs);
  facts.texts("layers", stack.names).raw("weights", json_array(weights));
  facts.texts("synthetic", synthetic);

  // Nothing refers to it until it is whole.
  const std::string id = to_hex(random_bytes(6));
  const Directory manifests = TRY(directory_.make_subdirectory(kManifestsName));
  const Fd file = TRY(manifests.open_file(id, O_WRONLY | O_CREAT | O_EXCL, 0600));
  TRY(located(manifest.write(file.get(), facts), manifests.path_of(id)));
  return Snapshot::open(directory_, id);
}

Mirror::Usage Mirror::usage_of(const Directory& state, const std::string& name) {
  Usage usage;
  const auto directory = state.subdirectory(join_path(kMirrorsName, name));
  if (!directory) return usage;
  usage.used_ns = examine(*directory, "").value_or(Entry()).modified_ns;
  std::map<std::string, uint64_t> layers;
  for (const std::string& id : DiskTree(*directory).names_in(kManifestsName)) {
    const auto manifest = TreeManifest::open(*directory, join_path(kManifestsName, id));
    if (!manifest) continue;
    usage.tree = manifest->facts()["tree"].text();
    usage.bytes += examine(*directory, join_path(kManifestsName, id)).value_or(Entry()).size;
    const Strings names = manifest->facts()["layers"].texts();
    const auto& weights = manifest->facts()["weights"].items();
    for (size_t i = 0; i < std::min(names.size(), weights.size()); ++i)
      layers[names[i]] = weights[i].number();
  }
  for (const auto& [layer, bytes] : layers) usage.bytes += bytes;
  return usage;
}

Result<bool> Mirror::prune(const Directory& state, const std::string& name, bool wholly,
                           const FindUsed& find_used) {
  Mirror mirror;
  const std::string path = join_path(kMirrorsName, name);
  auto directory = state.subdirectory(path);
  if (!directory || flock(directory->fd(), LOCK_EX | LOCK_NB) < 0) return false;
  mirror.directory_ = std::move(*directory);
  if (!wholly || !TRY(find_used()).empty()) {
    // A damaged snapshot is its own sandbox's trouble, and only keeps its layers from going.
    ignore_failure(mirror.remove_unused(find_used));
    return false;
  }
  TRY(mirror.directory_.remove(kLatestName));
  TRY(state.remove(path));
  return true;
}

Result<> Mirror::remove_unused(const FindUsed& find_used) const {
  // Whoever has it open is about to use a snapshot, and clears up after itself.
  if (flock(directory_.fd(), LOCK_EX | LOCK_NB) < 0) return {};
  PathSet used = TRY(find_used());
  used.emplace(cut(directory_.link_target(kLatestName).value_or(""), ' ').before);
  const DiskTree tree(directory_);
  PathSet needed;
  for (const std::string& id : tree.names_in(kManifestsName)) {
    const std::string path = join_path(kManifestsName, id);
    if (!used.contains(id)) {
      TRY(directory_.remove(path));
      continue;
    }
    const TreeManifest manifest = TRY(TreeManifest::open(directory_, path));
    for (std::string& name : manifest.facts()["layers"].texts()) needed.insert(std::move(name));
  }
  for (const std::string& name : tree.names_in(kLayersName)) {
    if (!needed.contains(name)) TRY(directory_.remove(join_path(kLayersName, name)));
  }
  return {};
}

}  // namespace redoubt::workspace
