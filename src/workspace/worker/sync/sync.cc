#include "workspace/worker/sync/sync.h"

#include <algorithm>
#include <ranges>

#include "base/path.h"
#include "workspace/worker/merge/databases.h"
#include "workspace/worker/merge/merge_changes.h"
#include "workspace/worker/sync/git_sync.h"

namespace redoubt::workspace {
namespace {

using Role = GitPaths::Role;

bool holds_refs(const std::string& inner) {
  const std::string name = base_name(inner);
  return is_within(inner, "refs") || has_text(inner, "reftable/") || name == "packed-refs" ||
         (name == "HEAD" && !has_text(inner, "logs/"));
}

class LayerSync {
 public:
  LayerSync(Layer& layer, Snapshot::Ref later, ViewWriter writer, SyncReport& report)
      : layer_(layer), later_(std::move(later)), writer_(std::move(writer)), report_(report) {
    GitPaths git_paths(layer);
    Strings paths = layer.baseline().snapshot()->paths_unlike(*later_);
    std::ranges::move(layer.baseline().exceptions(), std::back_inserter(paths));
    std::ranges::sort(paths, precedes_in_tree);
    paths.erase(std::ranges::unique(paths).begin(), paths.end());
    for (std::string& path : paths) {
      const GitPaths::Place place = git_paths.locate(path);
      const std::string inner =
          place.git_directory ? relative_path(path, *place.git_directory) : "";
      if (place.role == Role::kFile && !path.empty()) {
        if (!same_version(layer.baseline().at(path), later_->at(path)))
          incoming_.push_back(std::move(path));
      } else if (place.role == Role::kInternal && holds_refs(inner)) {
        git_directories_.insert(*place.git_directory);
      } else if (is_within(inner, "lfs/objects") || inner == "shallow") {
        git_files_.push_back(std::move(path));
      }
    }
    for (const auto& [directory, refs] : layer.baseline().refs) {
      if (!refs.empty()) git_directories_.insert(directory);
    }
  }

  Layer& layer() const { return layer_; }
  const Snapshot& later() const { return *later_; }
  const ViewWriter& writer() const { return writer_; }
  const Strings& incoming() const { return incoming_; }
  const PathSet& git_directories() const { return git_directories_; }
  const LayerChanges& own_changes() const { return own_; }

  Result<> find_own_changes(const ChangeFilter& filter) {
    own_ = TRY(find_changes(layer_, filter));
    compare_with_host(own_, *later_);
    return {};
  }

  // A file that the rules or its content now hide goes even while the sandbox keeps its own tree.
  Result<> only_hide() {
    Baseline& baseline = layer_.baseline();
    for (const std::string& path : std::views::reverse(incoming_)) {
      if (!later_->is_hidden(path) || layer_.is_or_was_hidden(path)) continue;
      baseline.written_blind.insert(path);
      const Version shown = later_->at(path);
      const Version own = layer_.at(path);
      if (own.exists() && same_version(own, baseline.at(path)) && writer_.put(path, shown))
        TRY(baseline.set(path, shown));
    }
    return baseline.save();
  }

  void bring_files(const HostGit& git) {
    group_databases(own_, layer_, *later_);
    merge_changes(own_, layer_, *later_, git);
    merge_into_own();
    for (const LeftOut& entry : own_.left_out) {
      if (entry.may_be_work) keep_base(entry.path);
    }
    std::erase_if(incoming_, [&](const std::string& path) { return !may_take(path); });
    // What goes, children first; then what comes, parents first.
    for (const std::string& path : std::views::reverse(incoming_)) {
      if (!later_->at(path).exists()) take(path);
    }
    for (const std::string& path : incoming_) {
      if (later_->at(path).exists()) take(path);
    }
    for (const std::string& path : git_files_) {
      const Version wanted = later_->at(path);
      if (wanted.is_file() && (path.ends_with("shallow") || !layer_.at(path).exists()))
        ignore_failure(writer_.put(path, wanted));
    }
  }

  Result<> advance(int64_t taken_ns, Baseline::RefExceptions refs, bool has_own_commits) {
    // Otherwise a power cut could leave an empty file that passes for the sandbox's edit.
    TRY(writer_.flush());
    Baseline& baseline = layer_.baseline();
    if (!has_own_commits) baseline.synced_over_commits.clear();
    if (has_own_commits) baseline.synced_over_commits.merge(written_);
    TRY(baseline.advance(later_, taken_ns, staying_));
    baseline.refs = std::move(refs);
    baseline.written_blind = std::move(written_blind_);
    return baseline.save();
  }

 private:
  void keep_base(const std::string& path) {
    handled_.insert(path);
    staying_.emplace(path, layer_.baseline().at(path));
  }

  void clash(const std::string& path, std::string reason) {
    keep_base(path);
    report_.clashes.push_back(
        {layer_.is_git_directory() ? layer_.host().path_of(path) : path, std::move(reason)});
  }

  Result<> write_merged(const Change& change) {
    if (same_version(change.result, change.own) && change.origin.empty()) return {};
    if (writer_.is_in_use(change.path_in_sandbox(), false))
      return fail("the sandbox is writing to it");
    TRY(writer_.put(change.path, change.result));
    written_.insert(change.path);
    return change.origin.empty() ? Result<>() : writer_.put(change.origin, Version());
  }

  void merge_into_own() {
    PathSet stuck_groups;
    for (const std::vector<Change>* list : {&own_.pending, &own_.settled}) {
      for (const Change& change : *list) {
        handled_.insert({change.path, change.path_in_sandbox()});
        if (list == &own_.pending && layer_.is_or_was_hidden(change.path))
          written_blind_.insert(change.path);
        const auto merged = change.is_merged ? write_merged(change) : Result<>();
        if (!change.conflict.empty() || !merged) {
          clash(change.path_in_sandbox(), merged ? change.conflict : merged.error().message);
          keep_base(change.path);
          stuck_groups.insert(change.group);
        } else if (!change.is_merged && list == &own_.pending &&
                   same_version(change.host, change.base)) {
          keep_base(change.path);
        }
      }
    }
    for (const Change& change : own_.pending) {
      if (!change.group.empty() && stuck_groups.contains(change.group)) keep_base(change.path);
    }
  }

  bool may_take(const std::string& path) {
    if (handled_.contains(path)) return false;
    const Version own = layer_.at(path);
    if (same_version(own, later_->at(path))) return false;
    const std::string database = database_of(path);
    const bool is_in_database = is_database(database, {&layer_, later_.get()});
    if (writer_.is_in_use(is_in_database ? database : path, is_in_database)) {
      clash(path, "the sandbox has it in use; sync again when it has let go");
    } else if (!same_version(own, layer_.baseline().at(path))) {
      keep_base(path);
    }
    return !handled_.contains(path);
  }

  void take(const std::string& path) {
    const Version wanted = later_->at(path);
    const auto written = writer_.put(path, wanted);
    if (written) {
      written_.insert(path);
    } else if (written.error().errno_value == ENOTDIR) {
      // The clash is at the file that the sandbox has in a directory's place.
      keep_base(path);
    } else if (written.error().errno_value != ENOTEMPTY || wanted.exists()) {
      clash(path, written.error().message);
    }
  }

  Layer& layer_;
  Snapshot::Ref later_;
  ViewWriter writer_;
  SyncReport& report_;
  Strings incoming_;  // the files that the host has changed, in tree order
  Strings git_files_;
  PathSet git_directories_;
  LayerChanges own_;
  PathSet handled_;
  PathSet written_;
  std::map<std::string, Version> staying_;  // the bases that do not move on
  PathSet written_blind_;
};

}  // namespace

bool has_news(const Layer& layer, const Snapshot& later) {
  const Snapshot& earlier = *layer.baseline().snapshot();
  if (earlier.id() == later.id()) return false;
  GitPaths git_paths(layer);
  return std::ranges::any_of(earlier.paths_unlike(later), [&](const std::string& path) {
    const GitPaths::Place place = git_paths.locate(path);
    return (place.role == Role::kFile || holds_refs(relative_path(path, *place.git_directory))) &&
           !same_version(earlier.at(path), later.at(path));
  });
}

Result<SyncReport> sync_layers(const SyncContext& context) {
  SyncReport report;
  std::vector<LayerSync> syncs;
  syncs.reserve(context.layers.size());
  std::map<std::string, GitSync> repositories;
  for (size_t i = 0; i < context.layers.size(); ++i) {
    Layer& layer = *context.layers[i];
    LayerSync& sync = syncs.emplace_back(layer, context.later[i],
                                         TRY(ViewWriter::open(layer, context.root)), report);
    TRY(sync.find_own_changes({i == 0 ? skipped_work_trees(context.layers) : PathSet()}));
  }
  const auto add = [&](Repository&& repository) {
    const LayerSync& sync = syncs[repository.layer->is_git_directory() ? 1 : 0];
    const std::string key = repository.on_host();
    repositories.try_emplace(key, std::move(repository), sync.later(), sync.writer(), context.git);
  };
  if (auto own = repository_at(context.layers, "")) add(std::move(*own));
  for (const LayerSync& sync : syncs) {
    for (const std::string& directory : sync.git_directories())
      add(repository_in(context.layers, sync.layer(), directory, context.git));
  }
  for (auto& [directory, repository] : repositories) {
    const std::string reason = TRY(
        repository.plan(syncs[0].own_changes().pending, syncs[0].incoming(), context.is_automatic));
    if (report.paused.empty()) report.paused = reason;
  }
  if (!report.paused.empty()) {
    for (LayerSync& sync : syncs) TRY(sync.only_hide());
    return report;
  }

  const bool has_own_commits = std::ranges::any_of(
      repositories, [](const auto& one) { return one.second.has_own_commits(); });
  for (LayerSync& sync : syncs) sync.bring_files(context.git);
  for (LayerSync& sync : syncs) {
    Baseline::RefExceptions refs;
    for (auto& [directory, repository] : repositories) {
      if (repository.place().layer == &sync.layer())
        refs[repository.place().own] = repository.carry_out(report.clashes);
    }
    TRY(sync.advance(context.taken_ns, std::move(refs), has_own_commits));
  }
  return report;
}

}  // namespace redoubt::workspace
