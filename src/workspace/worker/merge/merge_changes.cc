#include "workspace/worker/merge/merge_changes.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/path.h"
#include "workspace/hiding/credential_content.h"
#include "workspace/hiding/credential_files.h"
#include "workspace/host_run_files.h"
#include "workspace/survey.h"
#include "workspace/worker/merge/file_merger.h"

namespace redoubt::workspace {
namespace {

constexpr uint64_t kMostBytesMerged = 512 * kMiB;
constexpr size_t kMostFilesSearched = 20'000;

// One file to merge. Its three sides may have three paths.
struct Merge {
  Change* change = nullptr;  // takes the result
  Version base;
  Version host;
  Change* deletion = nullptr;  // the other half of the sandbox's rename
  std::string target;          // where the host has renamed it to
};

std::optional<mode_t> merged_mode(const Merge& merge) {
  const mode_t base = merge.base.entry.mode;
  const mode_t host = merge.host.entry.mode;
  const mode_t own = merge.change->own.entry.mode;
  if (merge.base.cached_fingerprint == kUnknownFingerprint) return std::nullopt;
  return static_cast<mode_t>(base ^ ((base ^ host) | (base ^ own)));
}

bool same_content(const Version& left, const Version& right) {
  const auto hash = [](const Version& version) {
    const std::string fingerprint = version.fingerprint().value_or("");
    return fingerprint.substr(std::min(fingerprint.rfind(' '), fingerprint.size()));
  };
  return !hash(left).empty() && hash(left) == hash(right);
}

// A base that a power cut has damaged would merge into nonsense.
std::optional<std::string> text_of(const Version& version) {
  auto text = version.read(kMaxMergeSize);
  if (!text || contains(*text, '\0') ||
      !version.fingerprint().value_or("").ends_with(sha256_hex(*text)))
    return std::nullopt;
  return std::move(*text);
}

// The host's file may have gained a secret since the sandbox saw it, and is hidden under its own
// name.
bool may_hold_credential(const std::string& path, const Version& file) {
  const auto content = file.read(kMaxScannedSize);
  return credential_kind(path) != CredentialKind::kNone ||
         (content && judge_content(path, *content).is_credential);
}

class ChangeMerger {
 public:
  ChangeMerger(LayerChanges& changes, const Layer& layer, const Tree& host, const HostGit& git)
      : changes_(changes), layer_(layer), host_(host), merger_(layer, git) {}

  Result<> run() {
    for (Change& change : changes_.pending) {
      by_path_[change.path] = &change;
      if (is_candidate(change) && change.own.is_file() && change.host.is_file())
        merges_.push_back({&change, change.base, change.host});
    }
    // Without git there are still the merges that need none.
    auto followed = follow_sandboxs_renames().and_then([&] { return follow_hosts_renames(); });
    TRY(merge_all());
    return followed;
  }

 private:
  bool is_candidate(const Change& change) const {
    return !change.conflict.empty() && change.base.is_file() && !change.is_database &&
           !layer_.is_or_was_hidden(change.path);
  }

  Result<> follow_sandboxs_renames() {
    FileMerger::Files deleted;
    FileMerger::Files added;
    bool matters = false;
    for (const std::vector<Change>* list : {&changes_.pending, &changes_.settled}) {
      for (const Change& change : *list) {
        if (layer_.is_or_was_hidden(change.path) || !dependency_tree_of(change.path).empty())
          continue;
        if (change.base.is_file() && !change.own.exists()) {
          deleted.emplace(change.path, change.base);
          matters = matters || !change.conflict.empty() || !change.host.exists();
        } else if (!change.base.exists() && change.own.is_file()) {
          added.emplace(change.path, change.own);
        }
      }
    }
    if (!matters) return {};
    for (const auto& [from, to] : TRY(merger_.find_renames(deleted, added))) {
      if (!by_path_.contains(to) || by_path_[to]->host.exists()) continue;
      Change& addition = *by_path_[to];
      if (!by_path_.contains(from)) {
        addition.conflict =
            concat("renamed from ", from, ", which was deleted or renamed on the host");
      } else if (Change& deletion = *by_path_[from]; !deletion.conflict.empty()) {
        addition.conflict = concat("renamed from ", from, ", which was changed on the host too");
        addition.group = deletion.group = to;
        if (deletion.host.is_file() && !may_hold_credential(from, deletion.host))
          merges_.push_back({&addition, deletion.base, deletion.host, &deletion});
      }
    }
    return {};
  }

  // The one case in which a review walks the whole project.
  void find_added_on_host(const std::string& directory, FileMerger::Files& added) const {
    const Snapshot& snapshot = *layer_.baseline().snapshot();
    for (const std::string& name : host_.names_in(directory)) {
      const std::string path = join_path(directory, name);
      const ManifestRow* row = snapshot.manifest().find(path);
      if (name == ".git" || added.size() > kMostFilesSearched || path.size() > kMaxPathLength ||
          (row != nullptr && row->has(ManifestRow::kInLargeTree | ManifestRow::kHidden)) ||
          !dependency_tree_of(path).empty()) {
        continue;
      }
      const bool is_known = layer_.baseline().is_exception(path)
                                ? layer_.baseline().at(path).is_file()
                                : row != nullptr && !row->is_directory();
      const Version found = is_known ? Version() : host_.at(path);
      if (found.is_directory()) find_added_on_host(path, added);
      if (found.is_file() && credential_kind(path) == CredentialKind::kNone &&
          !layer_.at(path).exists())
        added.emplace(path, found);
    }
  }

  Result<> follow_hosts_renames() {
    FileMerger::Files deleted;
    for (const Change& change : changes_.pending) {
      if (is_candidate(change) && change.own.is_file() && !change.host.exists() &&
          !change.is_on_other_branch)
        deleted.emplace(change.path, change.base);
    }
    if (deleted.empty()) return {};
    FileMerger::Files added;
    find_added_on_host("", added);
    for (const auto& [from, to] : TRY(merger_.find_renames(deleted, added))) {
      Change& change = *by_path_.at(from);
      change.conflict = concat("renamed on the host to ", to, ", and changed there too");
      merges_.push_back(
          {.change = &change, .base = change.base, .host = added.at(to), .target = to});
    }
    return {};
  }

  static void resolve(const Merge& merge, const Version& result) {
    Change& change = *merge.change;
    change.result = result;
    change.is_merged = true;
    change.conflict.clear();
    if (merge.deletion != nullptr) merge.deletion->conflict.clear();
    if (merge.target.empty()) return;
    change.origin = std::exchange(change.path, merge.target);
    change.host = merge.host;
  }

  Result<> merge_all() {
    std::vector<FileMerger::Sides> texts;
    std::vector<const Merge*> by_line;
    uint64_t bytes = 0;
    for (const Merge& merge : merges_) {
      const Version& own = merge.change->own;
      const auto mode = merged_mode(merge);
      if (!mode) continue;
      if (same_content(merge.host, merge.base) || same_content(merge.host, own)) {
        resolve(merge, own.with_mode(*mode));
      } else if (same_content(own, merge.base)) {
        // The host's file may be about to go, as the other half of a rename.
        resolve(merge, TRY(layer_.keep_in_scratch(merge.host)).with_mode(*mode));
      } else if (bytes < kMostBytesMerged) {
        auto sides = std::array{text_of(merge.base), text_of(merge.host), text_of(own)};
        if (contains(sides, std::nullopt)) continue;
        bytes += sides[0]->size() + sides[1]->size() + sides[2]->size();
        texts.push_back({std::move(*sides[0]), std::move(*sides[1]), std::move(*sides[2])});
        by_line.push_back(&merge);
      }
    }
    const auto merged = merger_.merge(texts);
    for (size_t i = 0; i < by_line.size(); ++i) {
      const Merge& merge = *by_line[i];
      if (!merged) {
        merge.change->conflict += concat(" (not merged: ", merged.error().message, ")");
        continue;
      }
      const Version file = TRY(layer_.keep_in_scratch((*merged)[i].text, *merged_mode(merge)));
      if ((*merged)[i].is_clean) {
        resolve(merge, file);
      } else if (merge.target.empty()) {
        merge.change->marked = file;
      }
    }
    return {};
  }

  LayerChanges& changes_;
  const Layer& layer_;
  const Tree& host_;
  FileMerger merger_;
  std::map<std::string, Change*> by_path_;
  std::vector<Merge> merges_;
};

}  // namespace

void merge_changes(LayerChanges& changes, const Layer& layer, const Tree& host,
                   const HostGit& git) {
  ignore_failure(ChangeMerger(changes, layer, host, git).run());
  std::vector<Change>& pending = changes.pending;
  // The host may have all of the sandbox's edits already, and more.
  const auto settled = std::ranges::stable_partition(pending, [](const Change& change) {
    return !change.is_merged || !same_version(change.result, change.host);
  });
  std::ranges::move(settled, std::back_inserter(changes.settled));
  pending.erase(settled.begin(), settled.end());
  std::ranges::stable_sort(pending, precedes_in_tree, &Change::path);
  // A directory was to be brought back for a file that has now followed the host's rename.
  for (size_t i = pending.size(); i-- > 0;) {
    const Change& change = pending[i];
    const bool has_children = i + 1 < pending.size() && is_within(pending[i + 1].path, change.path);
    if (change.implied && !has_children && change.own.is_directory() && change.base.is_directory())
      pending.erase(pending.begin() + static_cast<ptrdiff_t>(i));
  }
}

}  // namespace redoubt::workspace
