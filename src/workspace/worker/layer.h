#pragma once

#include <memory>
#include <span>
#include <string>

#include "workspace/listing.h"
#include "workspace/overlay_tree.h"
#include "workspace/worker/baseline.h"

namespace redoubt::workspace {

// In a running sandbox's view: a file that a sync has not finished writing.
constexpr const char* kSyncDraftInView = ".redoubt-sync";
// The reviews that an apply can be checked against.
constexpr const char* kDigestsName = "digests";

// The sandbox may have taken all permissions from it, so this restores them.
Result<Directory> open_upper(const Directory& store);

// The three sides of one tree: the host's, the sandbox's view, and the baseline of both. The view
// is an overlay's upper directory over a snapshot or, where no overlay can be had, a whole copy. In
// a fork, frozen copies lie between the two.
class Layer final : public Tree {
 public:
  static Result<std::unique_ptr<Layer>> open(const WorkspaceRoot& root, const Directory& state,
                                             bool is_git_directory);

  // The sandbox's view.
  Result<Version> find(const std::string& path) const override;
  Strings names_in(const std::string& directory) const override;

  const Directory& host() const { return host_; }
  const Directory& store() const { return store_; }
  // All that the sandbox has written, of which only the upper directory may be changed.
  const OverlayTree& written() const { return *written_; }
  const Directory& upper() const { return written_->layers()[0]; }
  std::span<const Directory> frozen() const { return std::span(written_->layers()).subspan(1); }
  const Snapshot& lower() const { return *lower_; }
  const Snapshot::Ref& lower_ref() const { return lower_; }
  const std::string& mirror_name() const { return mirror_name_; }
  const Baseline& baseline() const { return *baseline_; }
  Baseline& baseline() { return *baseline_; }
  bool is_copy() const { return copy_listing_.has_value(); }
  // It is the project's git directory, which lies outside the project.
  bool is_git_directory() const { return is_git_directory_; }

  // Whether the view would have something here if the upper directory had no entry at this path.
  bool shows_from_below(const std::string& path) const;
  // Of a copy: whether the sandbox has left this entry as it was copied.
  bool is_untouched_copy(const std::string& path, const Entry& now) const;

  // Whether the sandbox saw a redacted copy, or nothing, in place of what the host has here.
  bool is_hidden(const std::string& path) const { return baseline_->snapshot()->is_hidden(path); }
  // Likewise, now or when it made its own version.
  bool is_or_was_hidden(const std::string& path) const;
  // Whether a file is hidden because of the host's link here.
  bool is_link_to_hidden(const std::string& path) const;

  // A directory that is empty when it is first asked for, and goes with this object.
  Result<const Directory*> scratch() const;
  // Keeps bytes there, as a file with this mode.
  Result<Version> keep_in_scratch(std::string_view bytes, mode_t mode) const;
  Result<Version> keep_in_scratch(const Version& file) const;
  ~Layer() override;

 private:
  bool is_covered(const std::string& path) const { return is_copy() || written_->covers(path); }

  Directory host_;
  Directory store_;
  std::optional<OverlayTree> written_;
  std::string mirror_name_;
  Snapshot::Ref lower_;
  std::unique_ptr<Baseline> baseline_;
  std::optional<Listing> copy_listing_;
  bool is_git_directory_ = false;
  mutable Directory scratch_;
  mutable size_t scratch_files_ = 0;
};

// The project's first, and then that of its git directory, where that lies outside.
using LayerList = std::vector<std::unique_ptr<Layer>>;

}  // namespace redoubt::workspace
