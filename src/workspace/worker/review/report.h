#pragma once

#include <functional>
#include <string>

#include "base/json.h"
#include "workspace/worker/review/patch.h"
#include "workspace/worker/review/review.h"

// A review in its three forms. Where paths are named, all beneath them is listed, even what git
// ignores; otherwise that is summarised.
namespace redoubt::workspace {

Result<> write_patch(const Review& review, const Strings& paths, PatchStyle style,
                     const TextSink& sink);
Result<> write_statistics(const Review& review, const Strings& paths, const TextSink& sink);
std::string review_json(const Review& review, const Strings& paths);

// What is not a change to a file. It is not yet printable.
Strings closing_lines(const Review& review, const Strings& paths);

// The held paths at which commits have something else than the file in the review. Trusting such a
// path trusts that too.
Result<Strings> paths_with_other_versions(const Review& review, const Strings& paths);
using VersionSink = std::function<Result<>(const std::string& path, const std::string& text)>;
Result<> for_each_other_version(const Review& review, const Strings& paths, PatchStyle style,
                                const VersionSink& sink);

// What a person chooses among: a change, or a git-ignored directory with all that is in it.
struct ReviewItem {
  std::string name;
  std::vector<const Change*> changes;
  bool is_summary = false;
  bool is_in_commits = false;  // the commits that would land change it, so they need it

  bool is_environment() const;
  std::string_view kind() const;
  std::string hold() const;
  JsonObject json() const;
  Result<std::string> patch(PatchStyle style) const;
};
std::vector<ReviewItem> review_items(const Review& review, const Strings& paths);

}  // namespace redoubt::workspace
