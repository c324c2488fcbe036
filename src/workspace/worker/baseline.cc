#include "workspace/worker/baseline.h"

#include <algorithm>
#include <cstdio>

#include "base/path.h"

namespace redoubt::workspace {
namespace {

constexpr int kBaselineVersion = 1;

// A file and a link can have one hash.
std::string content_name(const std::string& fingerprint) {
  return fingerprint.substr(0, 1) + fingerprint.substr(fingerprint.rfind(' ') + 1);
}

std::string map_json(const std::map<std::string, std::string>& map) {
  JsonObject json;
  for (const auto& [key, value] : map) json.text(key, value);
  return json.str();
}

std::map<std::string, std::string> map_from(const JsonValue& json) {
  std::map<std::string, std::string> map;
  for (const JsonValue& item : json.items()) map.emplace(item.key(), item.text());
  return map;
}

PathSet set_from(const JsonValue& json) {
  const Strings paths = json.texts();
  return {paths.begin(), paths.end()};
}

}  // namespace

Result<std::unique_ptr<Baseline>> Baseline::open(const Directory& store, const OverlayTree& written,
                                                 const Directory& mirror, Snapshot::Ref start,
                                                 int64_t started_ns) {
  auto baseline = std::make_unique<Baseline>(store, written);
  baseline->snapshot_ = baseline->start_ = std::move(start);
  baseline->checked_ns_ = started_ns;
  if (store.has(kBaselineName)) {
    TRY(or_fix(baseline->load(mirror),
               "delete that file: no work is lost, but what has been applied or synced may show as "
               "a change again, so read the diff"));
  }
  return baseline;
}

Result<> Baseline::load(const Directory& mirror) {
  const std::string path = store_.path_of(kBaselineName);
  const JsonValue json =
      TRY(located(JsonValue::parse(TRY(store_.read(kBaselineName, SIZE_MAX))), path));
  TRY(check_format_version(json["version"].number(), kBaselineVersion, path));
  if (json["snapshot"].text() != snapshot_->id())
    snapshot_ = TRY(located(Snapshot::open(mirror, json["snapshot"].text()), path));
  checked_ns_ = json["checked_ns"].number();
  files_ = map_from(json["files"]);
  for (const JsonValue& repository : json["refs"].items())
    refs[repository.key()] = map_from(repository);
  landed = map_from(json["landed"]);
  written_blind = set_from(json["written_blind"]);
  discarded = set_from(json["discarded"]);
  synced_over_commits = set_from(json["synced_over_commits"]);
  contents_ = store_.subdirectory(kBaseContentsName).value_or(Directory());
  return {};
}

Result<> Baseline::save() const {
  JsonObject all_refs;
  for (const auto& [directory, values] : refs) {
    if (!values.empty()) all_refs.raw(directory, map_json(values));
  }
  JsonObject json;
  json.number("version", kBaselineVersion).text("snapshot", snapshot_->id());
  json.number("checked_ns", checked_ns_).raw("files", map_json(files_)).raw("refs", all_refs.str());
  json.raw("landed", map_json(landed));
  json.texts("written_blind", {written_blind.begin(), written_blind.end()});
  json.texts("discarded", {discarded.begin(), discarded.end()});
  json.texts("synced_over_commits", {synced_over_commits.begin(), synced_over_commits.end()});
  TRY(store_.replace_durably(kBaselineName, json.str()));

  if (contents_.fd() < 0) return {};
  PathSet needed;
  for (const auto& [path, fingerprint] : files_) needed.insert(content_name(fingerprint));
  for (const std::string& name : DiskTree(contents_).names_in("")) {
    if (!needed.contains(name)) TRY(contents_.remove(name));
  }
  return {};
}

Result<Version> Baseline::find(const std::string& path) const {
  const auto exception = files_.find(path);
  if (exception == files_.end()) {
    Version found = TRY(snapshot_->find(path));
    // The snapshot shares this file with the project, where it has been edited in place since.
    if (found.entry.modified_ns > checked_ns_ && found.entry.changed_ns > checked_ns_ &&
        snapshot_->is_linked(path) &&
        found.entry.modified_ns != snapshot_->manifest().find(path)->modified_ns) {
      return Version::from_fingerprint(std::string(kUnknownFingerprint));
    }
    return found;
  }
  Version found = Version::from_fingerprint(exception->second);
  const std::string name = content_name(exception->second);
  const Entry kept = contents_.fd() < 0 ? Entry() : TRY(examine(contents_, name));
  if (kept.exists() && kept.type == found.entry.type) {
    found.entry.size = kept.size;
    found.tree = &contents_;
    found.path = name;
  }
  return found;
}

Strings Baseline::exceptions() const {
  Strings paths;
  for (const auto& [path, fingerprint] : files_) paths.push_back(path);
  return paths;
}

bool Baseline::is_just(const Snapshot& other) const {
  return snapshot_->id() == other.id() && files_.empty() &&
         std::ranges::all_of(refs, [](const auto& one) { return one.second.empty(); });
}

Strings Baseline::exceptions_in(const std::string& directory) const {
  const std::string prefix = directory.empty() ? "" : directory + "/";
  Strings names;
  for (auto at = files_.lower_bound(prefix); at != files_.end() && at->first.starts_with(prefix);) {
    const Halves name = cut(std::string_view(at->first).substr(prefix.size()), '/');
    names.emplace_back(name.before);
    // "0" is the character after the slash.
    at = name.found ? files_.lower_bound(concat(prefix, name.before, "0")) : std::next(at);
  }
  return names;
}

Strings Baseline::names_in(const std::string& directory) const {
  PathSet names;
  for (const Strings& some : {snapshot_->names_in(directory), exceptions_in(directory)})
    names.insert(some.begin(), some.end());
  return {names.begin(), names.end()};
}

Result<> Baseline::set(const std::string& path, const Version& version, bool keeps_content) {
  // A review looks only at what was written and the exceptions, so one of them has to have every
  // path at which the view may differ. In a copy, it passes over the files that are untouched.
  const bool is_looked_at = (written_.has(path) && !store_.has(kCopyListingName)) ||
                            same_version(start_->at(path), version);
  if (is_looked_at && !snapshot_->is_linked(path) && same_version(snapshot_->at(path), version)) {
    files_.erase(path);
    return {};
  }
  const std::string fingerprint = files_[path] = TRY(version.fingerprint());
  if (!keeps_content || !version.has_content() || version.entry.size > kMaxMergeSize ||
      !(version.is_file() || version.is_link())) {
    return {};
  }
  if (contents_.fd() < 0) contents_ = TRY(store_.make_subdirectory(kBaseContentsName));
  const std::string name = content_name(fingerprint);
  Entry readable = version.entry;
  readable.mode = 0600;
  // Without its content, a base still tells which side has changed.
  if (!contents_.has(name) && !copy_entry(*version.tree, version.path, readable, contents_, name))
    return contents_.remove(name);
  return {};
}

Result<> Baseline::advance(Snapshot::Ref later, int64_t checked_ns,
                           const std::map<std::string, Version>& staying) {
  // Both are listed, since either may be the one that is on record after a crash.
  const std::string draft = concat(kSyncedLinkName, ".draft");
  TRY(store_.remove(draft));
  TRY(store_.make_link(draft, concat(snapshot_->id(), " ", later->id())));
  TRY(store_.move(draft, store_, kSyncedLinkName));
  // The versions may lie in it.
  const Snapshot::Ref earlier = std::exchange(snapshot_, std::move(later));
  checked_ns_ = checked_ns;
  files_.clear();
  for (const auto& [path, version] : staying) TRY(set(path, version));
  return {};
}

}  // namespace redoubt::workspace
