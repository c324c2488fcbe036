#include "workspace/worker/review/directory_review.h"

#include "base/path.h"
#include "workspace/survey.h"
#include "workspace/worker/git/git_paths.h"
#include "workspace/worker/review/image_ignores.h"
#include "workspace/worker/review/summaries.h"
#include "workspace/worker/review/views.h"

namespace redoubt::workspace {
namespace {

// The outermost directory named .git that is at or above a path, or nothing.
std::string git_directory_at(const std::string& path) {
  const size_t at = concat("/", path, "/").find("/.git/");
  return at == std::string::npos ? "" : path.substr(0, at + 4);
}

class DirectoryComparer {
 public:
  DirectoryComparer(const OverlayTree& written, const OverlayTree& image)
      : written_(written), image_(image) {}

  Result<Review> run(bool is_covered) {
    TRY(walk("", is_covered, 0));
    return std::move(review_);
  }

 private:
  Result<> walk(const std::string& directory, bool is_covered, int depth) {
    PathSet names;
    for (DirectoryEntry& entry : TRY(written_.entries(directory)))
      names.insert(std::move(entry.name));
    if (is_covered) {
      for (std::string& name : image_.names_in(directory)) names.insert(std::move(name));
    }
    for (const std::string& name : names) TRY(visit(join_path(directory, name), is_covered, depth));
    return {};
  }

  Result<> visit(const std::string& path, bool is_covered, int depth) {
    if (depth > kMaxTreeDepth || path.size() > kMaxPathLength) {
      review_.left_out.push_back({path, "it is too deep"});
      return {};
    }
    const std::string git_directory = git_directory_at(path);
    const bool is_known_repository = !git_directory.empty() && is_repository(git_directory);
    const std::string in_git = is_known_repository ? relative_path(path, git_directory) : "";
    const bool is_passage = is_known_repository && (in_git.empty() || in_git == "info");
    if (is_known_repository && !is_passage && !is_git_setting(in_git)) return {};

    Change change{.path = path, .base = image_.at(path), .own = TRY(written_.find(path))};
    if (change.base.entry.type == Entry::Type::kSpecial) change.base = {};
    if (!TRY(admit(change))) return {};
    const bool is_listed = !is_passage && !same_version(change.base, change.own);
    const bool has_directory = change.base.is_directory() || change.own.is_directory();
    const bool covers = is_covered || !change.own.is_directory() || written_.is_opaque_at(path);
    const size_t position = review_.changes.size();
    if (is_listed) add(std::move(change), is_known_repository ? "" : git_directory);
    if (has_directory) TRY(walk(path, covers, depth + 1));
    if (is_listed && review_.changes.size() > position + 1) {
      Change& directory = review_.changes[position];
      directory.implied = !directory.base.exists() || !directory.own.exists();
    }
    return {};
  }

  bool is_repository(const std::string& git_directory) const {
    return image_.at(git_directory + "/HEAD").exists();
  }

  // False where the entry is to be passed over.
  Result<bool> admit(Change& change) {
    Entry& entry = change.own.entry;
    if (std::string reason = sizes_.why_too_large(entry); !reason.empty()) {
      review_.left_out.push_back({change.path, std::move(reason)});
      return false;
    }
    if (entry.type == Entry::Type::kSpecial) {
      review_.left_out.push_back({change.path, "it is a socket or a pipe", false});
      change.own = {};
    } else if (entry.is_directory() && (entry.mode & kEnterMode) != kEnterMode) {
      // What cannot be entered cannot be reviewed. No frozen copy has such a directory.
      TRY(change_mode(change.own.tree->fd(), change.path, entry.mode | kEnterMode));
    }
    return true;
  }

  void add(Change change, const std::string& new_repository) {
    change.name = change.path;
    change.host = change.base;
    change.result = change.own;
    change.ignored_with = new_repository;
    review_.changes.push_back(std::move(change));
  }

  const OverlayTree& written_;
  const OverlayTree& image_;
  SizeGuard sizes_;
  Review review_;
};

}  // namespace

Result<ChangeSummary> write_directory_diff(const protocol::DiffDirectory& job, const HostGit& git,
                                           const TextSink& sink) {
  const OverlayTree all_written(TRY(OverlayTree::open_layers(job.written)));
  const OverlayTree all_image(TRY(OverlayTree::open_layers(job.image)));
  DiffRequest request = job.request;
  std::string top = job.inner;
  const Version own = TRY(all_written.find(top));
  const Version base = all_image.at(top);
  if (!top.empty() && !own.is_directory() && !base.is_directory()) {
    if (!own.exists() && !base.exists()) {
      return fail_input(concat("neither the sandbox nor its image has ", request.directory),
                        "name a directory as the sandbox sees it, such as /testbed");
    }
    request.paths = {base_name(top)};
    top = parent_path(top);
  }
  const OverlayTree written(TRY(all_written.layers_at(top)));
  const OverlayTree image(TRY(all_image.layers_at(top)));
  Review review = TRY(DirectoryComparer(written, image)
                          .run(job.is_copy || all_written.covers(join_path(top, "."))));

  const Directory scratch = TRY(Directory::open(join_path(job.store, kScratchSpaceName)));
  ImageIgnores ignores(all_image, top, scratch, git);
  mark_python_environments(review.changes, nullptr, written);
  mark_ignored(review.changes, nullptr,
               {[&](const Strings& paths) { return ignores.ignored_among(paths); },
                [&](const Strings& paths) { return ignores.tracked_among(paths); }});
  for (Change& change : review.changes) {
    change.hold.clear();
    // Only a file that is shown is worth reading.
    const bool is_read = change.ignored_with.empty() && is_selected(request.paths, change.name);
    change.fingerprint = is_read ? TRY(change.result.fingerprint()) : change.result.entry.stamp();
  }
  ChangeSummary summary = summary_of(review);
  TRY(write_diff(review, request, sink));
  return summary;
}

}  // namespace redoubt::workspace
