#pragma once

#include <map>
#include <optional>
#include <set>

#include "confine/id_map.h"
#include "snapshot/left_out.h"

// What the packer and its parent send each other. Paths inside a sandbox are relative to its root.
namespace redoubt::snapshot {

constexpr const char* kPackerRole = "--image-packer";
int run_packer();
constexpr int kArchiveFd = 4;

// One of the sandbox's trees.
struct PackedTree {
  std::string target;
  Strings directories;  // as overlayfs layers, the topmost first
  // Where the image has the files that lie beneath those, if it has any.
  std::optional<std::string> in_image;
  static void fields(auto& self, auto& visit) {
    visit(self.target, self.directories, self.in_image);
  }
};

struct PackPlan {
  static constexpr uint8_t kType = 1;
  // Stored layers, the topmost first: the image's, and those that the new layer will lie over.
  Strings image;
  Strings base;
  std::vector<PackedTree> trees;  // the system first
  // Of a --root sandbox. Without them, files take the owners that the image has at their places.
  std::optional<confine::IdMap> ids;
  uint64_t most_bytes = 0;

  // See store::GeneratedFile.
  std::map<std::string, std::set<std::string>> generated_digests;
  std::map<std::string, std::set<std::string>> generated_lines;
  std::set<std::string> mount_points;
  // With the reason: what is left out with all beneath it, by its path or by a glob.
  std::map<std::string, std::string> withheld;
  std::map<std::string, std::string> withheld_patterns;
  Strings secrets;
  std::string authority;  // PEM

  static void fields(auto& self, auto& visit) {
    visit(self.image, self.base, self.trees, self.ids, self.most_bytes, self.generated_digests,
          self.generated_lines, self.mount_points, self.withheld, self.withheld_patterns,
          self.secrets, self.authority);
  }
};

// Sent now and then, and last with `is_done`.
struct PackReport {
  static constexpr uint8_t kType = 2;
  static constexpr size_t kMostNamed = 1000;
  bool is_done = false;
  uint64_t bytes = 0;
  uint64_t entries = 0;
  std::vector<LeftOut> left_out;
  uint64_t left_out_count = 0;
  static void fields(auto& self, auto& visit) {
    visit(self.is_done, self.bytes, self.entries, self.left_out, self.left_out_count);
  }
};

}  // namespace redoubt::snapshot
