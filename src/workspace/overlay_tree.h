#pragma once

#include "workspace/version.h"

namespace redoubt::workspace {

// Layers as overlayfs would merge them, read without a mount. No link is followed.
class OverlayTree final : public Tree {
 public:
  // The topmost first, in both.
  explicit OverlayTree(std::vector<Directory> layers) : layers_(std::move(layers)) {}
  static Result<std::vector<Directory>> open_layers(const Strings& paths);

  // Of a whiteout, the version is absent and yet has a tree.
  Result<Version> find(const std::string& path) const override;
  // With the names of whiteouts, as `entries` too has them.
  Strings names_in(const std::string& directory) const override;
  Result<std::vector<DirectoryEntry>> entries(const std::string& directory) const;
  // Whether the layers have an entry or a whiteout here.
  bool has(const std::string& path) const { return at(path).tree != nullptr; }

  // Whether something above this path hides what a layer beneath all of these has at it.
  bool covers(const std::string& path) const;
  // As covers, for the entries of a directory that is not itself covered.
  bool is_opaque_at(const std::string& directory) const;

  // The layers of one directory, the topmost first. None where it is no directory.
  Result<std::vector<Directory>> layers_at(const std::string& directory) const;
  const std::vector<Directory>& layers() const { return layers_; }

 private:
  std::vector<Directory> layers_;
};

// Whether one layer has, above this path, something that hides what lower layers have at it.
bool layer_covers(const Directory& layer, const std::string& path);

}  // namespace redoubt::workspace
