#include "workspace/worker/upgrade.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "base/path.h"
#include "workspace/overlay_marks.h"
#include "workspace/survey.h"
#include "workspace/worker/git/repository.h"

namespace redoubt::workspace {
namespace {

constexpr int kOldRecordsVersion = 1;
constexpr const char* kOldRecordsName = "records.json";
constexpr const char* kOldMaskName = "mask";

struct OldRecord {
  std::string host_stamp;  // of the host's entry that the sandbox's is based on; may be empty
  std::string settled;     // the fingerprint of a version that needs no applying
  bool was_hidden = false;
};

class Upgrader {
 public:
  explicit Upgrader(Layer& layer) : layer_(layer), git_paths_(layer), host_(layer.host()) {}

  Result<> run(LayerList& layers, const HostGit& git) {
    const Directory& store = layer_.store();
    listing_ = TRY(Listing::open(store, kHostListingName));
    mask_ = store.subdirectory(kOldMaskName).value_or(Directory());
    if (store.has(kOldRecordsName)) TRY(load_records());
    if (layer_.is_git_directory()) git_directories_.emplace();
    TRY(walk("", layer_.is_copy(), 0));
    for (const std::string& directory : git_directories_)
      TRY(set_ref_bases(repository_in(layers, layer_, directory, git), git));
    for (const auto& [path, known] : records_) TRY(mark_as_touched(path));
    TRY(layer_.baseline().save());
    for (const char* name : {kHostListingName, kOldRecordsName, kOldMaskName, "mask-links.json"})
      TRY(store.remove(name));
    return {};
  }

 private:
  Result<> load_records() {
    const std::string path = layer_.store().path_of(kOldRecordsName);
    const JsonValue json =
        TRY(located(JsonValue::parse(TRY(layer_.store().read(kOldRecordsName, SIZE_MAX))), path));
    TRY(check_format_version(json["version"].number(), kOldRecordsVersion, path));
    for (const JsonValue& item : json["paths"].items())
      records_[item.key()] = {item["host"].text(), item["settled"].text(), item["hidden"].flag()};
    return {};
  }

  const OldRecord* record(const std::string& path) const {
    const auto found = records_.find(path);
    return found == records_.end() ? nullptr : &found->second;
  }

  bool host_is_intact(const std::string& path) const {
    Entry now = host_.at(path).entry;
    // Linking it into the snapshot has just moved its change time.
    if (layer_.lower().is_linked(path))
      now.changed_ns = layer_.lower().manifest().find(path)->changed_ns;
    const OldRecord* known = record(path);
    return known != nullptr ? known->host_stamp == now.stamp()
                            : listing_.is_intact(layer_.host(), path, now);
  }

  Version started_from(const std::string& path) const {
    const OldRecord* known = record(path);
    const auto item = listing_.find(path);
    std::string stamp = item ? std::string(kUnknownFingerprint) : std::string(kAbsentFingerprint);
    if (item && item->is_directory) stamp = concat("directory ", item->number);
    if (known != nullptr) {
      const bool says_all =
          known->host_stamp == kAbsentFingerprint || known->host_stamp.starts_with("directory");
      stamp = says_all ? known->host_stamp : kUnknownFingerprint;
    }
    return Version::from_fingerprint(stamp);
  }

  bool was_hidden(const std::string& path) const {
    for (std::string at = path; mask_.fd() >= 0 && !at.empty(); at = parent_path(at)) {
      if (const auto status = mask_.status(at); status && *status)
        return !S_ISDIR((*status)->st_mode);
    }
    return false;
  }

  // Whether the sandbox's version is none of its own doing, or has been applied.
  bool is_no_change(const std::string& path, const Version& own) const {
    const OldRecord* known = record(path);
    if (known == nullptr && layer_.is_untouched_copy(path, own.entry)) return true;
    if (known != nullptr && !known->settled.empty() && own.fingerprint() == known->settled)
      return true;
    if (!was_hidden(path)) return false;
    const Version shown = DiskTree(mask_).at(path);
    return own.exists() ? same_version(shown, own) : !shown.is_file();
  }

  Result<> walk(const std::string& directory, bool is_covered, int depth) {
    PathSet names;
    for (const Strings& some : {DiskTree(layer_.upper()).names_in(directory),
                                is_covered ? layer_.lower().names_in(directory) : Strings()}) {
      names.insert(some.begin(), some.end());
    }
    for (const std::string& name : names) {
      const std::string path = join_path(directory, name);
      const GitPaths::Place place = git_paths_.locate(path);
      if (place.git_directory == path) git_directories_.insert(path);
      const bool is_file = place.role == GitPaths::Role::kFile;
      if (depth > kMaxTreeDepth || path.size() > kMaxPathLength ||
          (!is_file && place.role != GitPaths::Role::kPassage))
        continue;
      const Version own = DiskTree(layer_.upper()).at(path);
      if (is_file) TRY(set_base(path, own));
      if (!own.is_directory() && !layer_.lower().at(path).is_directory()) continue;
      const auto opened = layer_.upper().subdirectory(path);
      TRY(walk(path, is_covered || !own.is_directory() || (opened && is_opaque(*opened)),
               depth + 1));
    }
    return {};
  }

  Result<> set_base(const std::string& path, const Version& own) {
    Baseline& baseline = layer_.baseline();
    if (is_no_change(path, own)) return baseline.set(path, own);
    if (was_hidden(path) || (record(path) != nullptr && record(path)->was_hidden))
      baseline.written_blind.insert(path);
    return host_is_intact(path) ? Result<>() : baseline.set(path, started_from(path));
  }

  // Release 0.1 listed a copy anew at each start, with the sandbox's changes in it, which only
  // their records then told from untouched files. A later ctime makes a review look at such a file.
  Result<> mark_as_touched(const std::string& path) const {
    if (!layer_.is_untouched_copy(path, DiskTree(layer_.upper()).at(path).entry)) return {};
    const Directory parent = TRY(layer_.upper().subdirectory(parent_path(path)));
    const std::array<timespec, 2> access_time_only = {
        {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}};
    return check(utimensat(parent.fd(), base_name(path).c_str(), access_time_only.data(),
                           AT_SYMLINK_NOFOLLOW),
                 "cannot set the time of ", layer_.upper().path_of(path));
  }

  // A base that is left empty is taken to be where the two sides' commits part.
  Result<> set_ref_bases(const Repository& repository, const HostGit& git) {
    if (repository.uses_reftable()) return {};
    const RefState ours = TRY(read_refs(layer_, repository, git));
    const RefState theirs = TRY(read_refs(layer_.lower(), repository, git));
    const std::string packed = join_path(repository.common, "packed-refs");
    PathSet refs = {"HEAD"};
    for (const auto& [ref, object] : ours.refs) refs.insert(ref);
    for (const std::string& ref : refs) {
      if (ours.value_of(ref) == theirs.value_of(ref)) continue;
      const std::string loose = join_path(ref == "HEAD" ? repository.own : repository.common, ref);
      const std::string& holder = layer_.at(loose).exists() ? loose : packed;
      auto& exceptions = layer_.baseline().refs[repository.own];
      if (is_no_change(holder, layer_.at(holder))) {
        exceptions[ref] = ours.value_of(ref);
      } else if (!host_is_intact(loose) || (!layer_.host().has(loose) && !host_is_intact(packed))) {
        exceptions[ref] = "";
      }
    }
    return {};
  }

  Layer& layer_;
  GitPaths git_paths_;
  DiskTree host_;
  Listing listing_;
  Directory mask_;
  std::map<std::string, OldRecord> records_;
  PathSet git_directories_;
};

}  // namespace

Result<> upgrade_layer(LayerList& layers, Layer& layer, const HostGit& git) {
  return Upgrader(layer).run(layers, git);
}

}  // namespace redoubt::workspace
