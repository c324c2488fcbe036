#pragma once

#include <optional>
#include <set>

#include "base/result.h"

// Finds what no image may have, and takes out of a file what redoubt has added to it.
namespace redoubt::snapshot {

// Byte strings to look for: each as it is, and as it shows within any base64 text.
class Needles {
 public:
  explicit Needles(const Strings& values);

  bool empty() const { return needles_.empty(); }
  bool are_in(std::string_view bytes) const;
  // A stream's pieces must overlap by this much.
  size_t longest() const { return longest_; }

 private:
  Strings needles_;
  size_t longest_ = 0;
};

// The sandboxes' certificate authority.
class Authority {
 public:
  explicit Authority(std::string_view pem);

  const Needles& needles() const { return needles_; }
  // A PEM bundle or a Java key store without it. Nothing where it cannot be taken out.
  std::optional<std::string> removed_from(std::string_view content) const;

 private:
  std::string without_pem(std::string_view text) const;
  std::optional<std::string> without_java_entry(std::string_view store) const;

  std::string der_;
  Needles needles_;
};

// An edited text without the `generated` lines that the image's `original` lacks, and with those of
// the original that generating it had dropped.
std::string without_generated_lines(std::string_view edited, const std::set<std::string>& generated,
                                    std::string_view original);

}  // namespace redoubt::snapshot
