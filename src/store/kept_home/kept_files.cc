#include "store/kept_home/kept_files.h"

#include <algorithm>

#include "base/clock.h"
#include "base/path.h"
#include "base/unicode.h"
#include "base/units.h"
#include "policy/kept_paths.h"
#include "store/kept_home/file_placing.h"
#include "store/kept_home/line_merge.h"
#include "store/kept_home/opencode_database.h"
#include "workspace/database_names.h"

namespace redoubt::store {
namespace {

using FileKind = policy::KeptPath::Kind;

// By size and not by blocks: holes and hard links cost a sandbox nothing.
constexpr uint64_t kMostSavedBytes = 4096 * kMiB;
constexpr uint64_t kLargestMergedFile = 256 * kMiB;
// Each kept file costs every later start some time.
constexpr size_t kMostAddedEntries = 10'000;
constexpr const char* kMergeScratchName = "merging";

Result<Directory> stored_tree(const ProjectHome& project, FileKind kind) {
  return project.directory().make_subdirectory(kind == FileKind::kMemory ? "memory"
                                                                         : "conversations");
}

// A sandbox's own versions and their bases.
class OwnFiles {
 public:
  static Result<OwnFiles> list(const PrivateCopy& copy) {
    return OwnFiles(copy, TRY(list_home(copy.home, copy.selection)),
                    TRY(list_home(copy.base, copy.selection)));
  }

  const HomeListing& home() const { return home_; }
  const HomeListing& base() const { return base_; }

  bool shows_base(const std::string& path) const {
    return copy_.is_layered && home_.lets_through(path);
  }
  workspace::Entry entry_of(const std::string& path) const {
    return (shows_base(path) ? base_ : home_).entry_of(path);
  }
  const Directory& tree_of(const std::string& path) const {
    return shows_base(path) ? copy_.base : copy_.home;
  }

  size_t added_entries() const {
    const auto is_new_file = [&](const auto& file) { return !base_.files.contains(file.first); };
    const auto is_new = [&](const std::string& path) { return !base_.directories.contains(path); };
    return std::ranges::count_if(home_.files, is_new_file) +
           std::ranges::count_if(home_.directories, is_new);
  }

  // A database and its side files change as one, under the database's path.
  std::map<std::string, FileKind> changed() const {
    std::map<std::string, FileKind> changed;
    for (const HomeListing* listing : {&home_, &base_}) {
      for (const auto& [path, file] : listing->files) {
        if (!same_stamp(entry_of(path), base_.entry_of(path)) && !home_.refused.contains(path))
          changed.emplace(workspace::database_of(path), file.kind);
      }
    }
    return changed;
  }

 private:
  OwnFiles(const PrivateCopy& copy, HomeListing home, HomeListing base)
      : copy_(copy), home_(std::move(home)), base_(std::move(base)) {}

  const PrivateCopy& copy_;
  HomeListing home_;
  HomeListing base_;
};

// The home goes first. If the base then lags, the sandbox seems to have made the stored version.
Result<> give_file(const PrivateCopy& copy, const OwnFiles& own, const Directory& stored,
                   const std::string& path, const workspace::Entry& entry) {
  if (!own.shows_base(path))
    TRY(place_copy(stored, path, copy.home, path, {.modified_ns = entry.modified_ns}));
  return place_link(stored, path, copy.base, path);
}

Result<> take_file_away(const PrivateCopy& copy, const OwnFiles& own, const std::string& path) {
  if (own.home().files.contains(path)) TRY(copy.home.remove(path));
  return copy.base.remove(path);
}

// Whether the second file begins with all of the first.
Result<bool> is_extended_by(int first, int second) {
  std::string left(64 * kKiB, '\0');
  std::string right(left.size(), '\0');
  while (const size_t count = TRY(read_some(first, left.data(), left.size()))) {
    if (TRY(read_some(second, right.data(), count)) != count ||
        left.compare(0, count, right, 0, count) != 0)
      return false;
  }
  return true;
}

class FileSaver {
 public:
  FileSaver(const PrivateCopy& copy, const OwnFiles& own, const ProjectHome& project,
            KeptReport& report)
      : copy_(copy), own_(own), project_(project), report_(report) {}

  Result<> save(const std::string& path, FileKind kind, bool is_accepted) {
    members_ = workspace::database_files(path);
    std::erase(members_, path + "-shm");
    const bool is_deleted = std::ranges::none_of(
        members_, [&](const std::string& member) { return own_.entry_of(member).is_file(); });
    if (!is_accepted && kind == FileKind::kMemory) report_.waiting_memory.push_back(path);
    if (!is_accepted && (kind == FileKind::kMemory || is_deleted)) return {};
    for (const std::string& member : members_) bytes_ += own_.entry_of(member).size;
    if (bytes_ > kMostSavedBytes)
      return fail(concat("one run can save only ", format_bytes(kMostSavedBytes)));

    stored_ = TRY(stored_tree(project_, kind));
    if (is_deleted) {
      TRY(store_deletion());
    } else {
      TRY(path == kOpencodeDatabase ? store_rows(path) : store(path, kind));
    }
    if (kind == FileKind::kMemory) report_.memory.push_back(path);
    if (kind == FileKind::kConversation && !is_deleted) ++report_.conversation_files;
    return {};
  }

  void report_removed_files() const {
    if (removed_ == 0) return;
    report_.warnings.push_back(concat("the run removed ", counted(removed_, "kept file"),
                                      "; there is a copy in ", shell_word(aside_.path())));
  }

 private:
  workspace::Entry stored_entry(const std::string& path) const {
    return workspace::examine(stored_, path).value_or(workspace::Entry());
  }

  // Whether another run has saved it since this sandbox got it.
  bool has_newer_version() const {
    return stored_entry(members_[0]).is_file() &&
           std::ranges::any_of(members_, [&](const std::string& member) {
             return !same_stamp(stored_entry(member), own_.base().entry_of(member));
           });
  }

  // Another run's edit wins over this one's deletion.
  Result<> store_deletion() {
    const bool stays = has_newer_version();
    if (!stays && stored_entry(members_[0]).is_file()) {
      TRY(keep_earlier_version());
      ++removed_;
    }
    for (const std::string& member : members_) {
      if (!own_.base().files.contains(member)) continue;
      if (!stays) TRY(stored_.remove(member));
      TRY(copy_.base.remove(member));
    }
    return {};
  }

  Result<bool> own_extends(const Directory& tree, const std::string& path) const {
    return is_extended_by(TRY(tree.open_regular(path)).get(),
                          TRY(workspace::open_content(own_.tree_of(path), path)).get());
  }

  Result<> store(const std::string& path, FileKind kind) {
    const bool is_single = std::ranges::none_of(members_, [&](const std::string& member) {
      return member != path && (own_.entry_of(member).exists() || stored_entry(member).exists());
    });
    const bool rewrites = own_.base().files.contains(path) && stored_entry(path).is_file() &&
                          !(is_single && TRY(own_extends(copy_.base, path)));
    if (rewrites) TRY(keep_earlier_version());
    // An agent only appends to a transcript, so a merge must not take its lines away.
    if (rewrites && kind == FileKind::kConversation && path.ends_with(".jsonl")) {
      TRY(set_aside(path, "was rewritten"));
    } else if (has_newer_version() && !(is_single && TRY(has_stored_content(path)))) {
      if (const auto merged = is_single ? TRY(merge(path)) : std::nullopt) {
        TRY(place_text(*merged, stored_, path));
        return copy_to_base(path);
      }
      TRY(set_aside(path, "was also changed by another run, and cannot be merged"));
    }
    for (const std::string& member : members_) TRY(replace(member));
    return {};
  }

  Result<DatabaseMerge> merge_rows(const std::string& path, const Directory& scratch) const {
    const bool merges = has_newer_version();
    if (!own_.entry_of(path).is_file()) return fail("only its side files are there");
    for (const char* suffix : {"", "-wal"}) {
      const std::string member = path + suffix;
      if (own_.entry_of(member).is_file())
        TRY(place_copy(own_.tree_of(member), member, scratch, concat(kOwnDatabase, suffix), {}));
      if (merges && own_.base().files.contains(member))
        TRY(place_copy(copy_.base, member, scratch, concat(kBaseDatabase, suffix), {}));
    }
    if (stored_entry(path).is_file()) TRY(place_link(stored_, path, scratch, kStoredDatabase));
    return merge_opencode_database(scratch, merges);
  }

  Result<> store_rows(const std::string& path) {
    const Directory& top = project_.directory();
    TRY(top.remove(kMergeScratchName));
    const Directory scratch = TRY(top.make_subdirectory(kMergeScratchName));
    const auto stored = [&]() -> Result<> {
      const DatabaseMerge merge = TRY(merge_rows(path, scratch));
      if (merge.drops_conversations) TRY(set_aside(path, "has lost messages"));
      if (!merge.emptied_tables.empty()) {
        report_.warnings.push_back(concat(
            "~/", path, " is kept without its settings: ", command_line(merge.emptied_tables)));
      }
      return place_copy(scratch, kMergedDatabase, stored_, path,
                        {.modified_ns = started_ns_, .is_durable = true});
    }();
    TRY(top.remove(kMergeScratchName));
    TRY(stored);
    for (const std::string& member : members_) {
      if (member != path) TRY(stored_.remove(member));
      if (own_.shows_base(member)) continue;
      TRY(own_.entry_of(member).is_file() ? copy_to_base(member) : copy_.base.remove(member));
    }
    return {};
  }

  Result<bool> has_stored_content(const std::string& path) const {
    if (stored_entry(path).size != own_.entry_of(path).size) return false;
    return own_extends(stored_, path);
  }

  Result<std::optional<std::string>> merge(const std::string& path) const {
    const workspace::Entry base = own_.base().entry_of(path);
    const workspace::Entry stored = stored_entry(path);
    const workspace::Entry own = own_.entry_of(path);
    if (!is_line_file(path) || std::max({base.size, stored.size, own.size}) > kLargestMergedFile)
      return std::nullopt;
    return merge_lines(TRY(workspace::read_content(copy_.base, path, base, kLargestMergedFile)),
                       TRY(workspace::read_content(stored_, path, stored, kLargestMergedFile)),
                       TRY(workspace::read_content(copy_.home, path, own, kLargestMergedFile)));
  }

  Result<> keep_earlier_version() {
    aside_ = TRY(project_.directory().make_subdirectory(
        join_path(ProjectHome::kReplacedName, concat(started_ns_))));
    for (const std::string& member : members_) {
      if (stored_entry(member).is_file()) TRY(place_link(stored_, member, aside_, member));
    }
    return {};
  }

  Result<> set_aside(const std::string& path, std::string_view reason) {
    TRY(keep_earlier_version());
    report_.warnings.push_back(concat("~/", shell_word(path), " ", reason,
                                      "; the earlier version is ",
                                      shell_word(aside_.path_of(path))));
    return {};
  }

  Result<> copy_to_base(const std::string& path) const {
    return place_copy(copy_.home, path, copy_.base, path,
                      {.modified_ns = own_.entry_of(path).modified_ns});
  }

  Result<> replace(const std::string& path) const {
    const workspace::Entry own = own_.entry_of(path);
    if (!own.is_file()) {
      if (stored_entry(path).is_file()) TRY(stored_.remove(path));
      return own_.base().files.contains(path) ? copy_.base.remove(path) : Result<>();
    }
    if (own_.shows_base(path)) return place_link(copy_.base, path, stored_, path);
    // Dated in the future, a conversation would be the one to continue for ever.
    const int64_t time_ns = std::min(own.modified_ns, started_ns_);
    // A power cut must not turn an earlier version into an empty file.
    TRY(place_copy(copy_.home, path, stored_, path,
                   {.modified_ns = time_ns, .is_durable = stored_entry(path).is_file()}));
    return time_ns == own.modified_ns ? place_link(stored_, path, copy_.base, path)
                                      : copy_to_base(path);
  }

  const PrivateCopy& copy_;
  const OwnFiles& own_;
  const ProjectHome& project_;
  KeptReport& report_;
  const int64_t started_ns_ = wall_clock_ns();
  uint64_t bytes_ = 0;
  size_t removed_ = 0;
  Directory aside_;
  // Of the file that is being saved: where it goes, and its path with those of its side files.
  Directory stored_;
  Strings members_;
};

Result<> refresh_kind(const PrivateCopy& copy, const OwnFiles& own, const Directory& tree,
                      FileKind kind) {
  const auto changed = own.changed();
  const HomeListing stored = TRY(list_home(tree, copy.selection));
  for (const auto& [path, file] : own.base().files) {
    if (file.kind == kind && !stored.files.contains(path) &&
        !changed.contains(workspace::database_of(path)))
      TRY(take_file_away(copy, own, path));
  }
  for (const auto& [path, file] : stored.files) {
    if (file.kind != kind || changed.contains(workspace::database_of(path)) ||
        own.home().refused.contains(path) || same_stamp(file.entry, own.base().entry_of(path)))
      continue;
    // Where the sandbox has put something else in the way, it keeps that.
    if (auto given = give_file(copy, own, tree, path, file.entry);
        !given && is_disk_failure(given.error()))
      return given;
  }
  return {};
}

}  // namespace

Result<> refresh_files(const PrivateCopy& copy, const ProjectHome& project) {
  const OwnFiles own = TRY(OwnFiles::list(copy));
  for (const FileKind kind : {FileKind::kConversation, FileKind::kMemory}) {
    if (!policy::kept_patterns(copy.selection.paths, kind).empty())
      TRY(refresh_kind(copy, own, TRY(stored_tree(project, kind)), kind));
  }
  return {};
}

Result<> flatten_files(const PrivateCopy& copy) {
  const OwnFiles own = TRY(OwnFiles::list(copy));
  for (const auto& [path, file] : own.base().files) {
    if (own.shows_base(path))
      TRY(place_copy(copy.base, path, copy.home, path, {.modified_ns = file.entry.modified_ns}));
  }
  return {};
}

Result<> save_files(const PrivateCopy& copy, const ProjectHome& project, bool is_accepted,
                    KeptReport& report) {
  const OwnFiles own = TRY(OwnFiles::list(copy));
  const auto leave_out = [&](const std::string& path, const std::string& reason) {
    report.warnings.push_back(concat("~/", shell_word(path), " is not kept: ", reason));
  };
  for (const auto& [path, reason] : own.home().refused) leave_out(path, reason);
  FileSaver saver(copy, own, project, report);
  const bool is_flood = own.added_entries() > kMostAddedEntries;
  if (is_flood) {
    report.warnings.push_back(
        concat("no new conversation or memory is kept: the run added more than ", kMostAddedEntries,
               " files; a directory of that size belongs in filesystem.keep.caches"));
  }
  for (const auto& [path, kind] : own.changed()) {
    if (is_flood && !own.base().files.contains(path)) continue;
    auto saved = saver.save(path, kind, is_accepted);
    if (!saved && is_disk_failure(saved.error())) return saved;
    if (!saved) leave_out(path, saved.error().message);
  }
  saver.report_removed_files();
  return {};
}

Result<Strings> changed_memory(const PrivateCopy& copy) {
  const OwnFiles own = TRY(OwnFiles::list(copy));
  Strings paths;
  for (const auto& [path, kind] : own.changed()) {
    if (kind == FileKind::kMemory) paths.push_back(path);
  }
  return paths;
}

}  // namespace redoubt::store
