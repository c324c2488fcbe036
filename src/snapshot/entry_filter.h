#pragma once

#include "image/layer_stack.h"
#include "snapshot/pack_plan.h"
#include "snapshot/scrubbing.h"

namespace redoubt::snapshot {

// What becomes of an entry that a sandbox has changed.
struct Verdict {
  bool is_taken = true;
  std::string reason;                  // for the user, if the entry is not as the sandbox had it
  std::optional<std::string> content;  // in place of the file's
};

// Decides what of a sandbox's files may be in an image.
class EntryFilter {
 public:
  // `system` is what the sandbox has at "/", and `image` what it began with.
  EntryFilter(const PackPlan& plan, image::LayerStack system, image::LayerStack image);

  // These go by the path alone. The first gives the reason, or nothing.
  std::string why_withheld(const std::string& path) const;
  // Whether redoubt may have made this directory, for a mount or a file of its own.
  bool is_scaffolding(const std::string& path) const { return scaffolding_.contains(path); }

  Verdict judge_link(const std::string& path, const std::string& target) const;
  Result<Verdict> judge_file(const std::string& path, int fd, uint64_t size);

 private:
  struct Findings {
    bool has_secret = false;
    bool has_authority = false;
  };
  Result<Findings> search(int fd);
  bool is_generated(const std::string& path, std::string_view content) const;
  Verdict judge_content(const std::string& path, const std::string& content) const;

  const PackPlan& plan_;
  image::LayerStack system_;
  image::LayerStack image_;
  Needles secrets_;
  Authority authority_;
  std::set<std::string> scaffolding_;
  std::string buffer_;
};

}  // namespace redoubt::snapshot
