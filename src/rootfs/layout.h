#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend/launch_plan.h"

namespace redoubt::rootfs {

// A sandbox's filesystem while it is being planned. Paths have no links in them.
class Layout {
 public:
  // The first mount at a target wins.
  void add(backend::Mount mount);
  // Shows a host file or tree, read-only and at its own path.
  void show(const std::string& path, backend::Mount::Kind kind = backend::Mount::Kind::kGranted);
  void add_file(const std::string& target, std::string content);
  void add_link(const std::string& target, const std::string& leads_to);
  // Covers a host path, should any mount bring it inside.
  void hide(const std::string& path);

  // Whether a mount so far shows the host's own entry at this path.
  bool shows(const std::string& path) const;

  // Resolves a path link by link, and recreates those links inside. Returns an empty string if it
  // leads nowhere, or into `avoided`: a tree whose links the user did not choose.
  std::string follow(const std::string& path, const std::string& avoided = {});

  // Returns the mounts, except those that a parent mount already covers.
  std::vector<backend::Mount> finish() const;

 private:
  const backend::Mount* mount_at(const std::string& path) const;
  const backend::Mount* mount_above(const std::string& path) const;
  void cover(const std::string& path, std::vector<backend::Mount>& mounts) const;

  std::map<std::string, backend::Mount> mounts_;
  std::map<std::string, std::string> followed_links_;
  Strings hidden_;
};

}  // namespace redoubt::rootfs
