#pragma once

#include <memory>

#include "workspace/mirror/manifest.h"
#include "workspace/version.h"

namespace redoubt::workspace {

// Within a mirror's directory.
constexpr const char* kManifestsName = "snapshots";
constexpr const char* kLayersName = "layers";

// A tree as it was at one moment, without its hidden files: a stack of overlayfs lower layers, and
// a manifest that says which of them has each path. It never changes.
class Snapshot final : public Tree {
 public:
  using Ref = std::shared_ptr<const Snapshot>;
  static Result<Ref> open(const Directory& mirror, const std::string& id);
  Snapshot(std::string id, TreeManifest manifest, Directory layers)
      : id_(std::move(id)), manifest_(std::move(manifest)), top_(std::move(layers)) {}

  Result<Version> find(const std::string& path) const override;
  Strings names_in(const std::string& directory) const override;

  const std::string& id() const { return id_; }
  const TreeManifest& manifest() const { return manifest_; }
  const JsonValue& facts() const { return manifest_.facts(); }
  // The directory that has the layers, and their names in it from the bottom up.
  const Directory& layers_directory() const { return top_; }
  const Strings& layer_names() const { return names_; }
  const std::vector<Directory>& layers() const { return layers_; }

  // Whether a sandbox sees a redacted copy, or nothing, in place of what the project has here.
  bool is_hidden(const std::string& path) const;
  // Whether the file is the project's own, so that an edit in place changes it here too.
  bool is_linked(const std::string& path) const;
  // True only where that is certain without reading either file.
  bool surely_agrees_with(const Snapshot& other, const std::string& path) const;
  // The paths that may differ between the two, parents first.
  Strings paths_unlike(const Snapshot& other) const;

 private:
  bool rows_agree(const ManifestRow* own, const Snapshot& other, const ManifestRow* others) const;

  std::string id_;
  TreeManifest manifest_;
  Directory top_;
  Strings names_;
  std::vector<Directory> layers_;
};

}  // namespace redoubt::workspace
