#pragma once

#include "backend/launch_plan.h"
#include "image/store.h"
#include "store/stored_sandbox.h"

namespace redoubt::rootfs {

// With --root its tree has the image's owners, by the map of the sandbox's user.
Result<backend::ImageRoot> describe_image(const image::Image& image,
                                          const store::SandboxRecord& record);

// Lays a sandbox's own trees over an image's files. Where the state directory cannot carry an
// overlay, the sandbox gets copies of those instead.
class ImageMounts {
 public:
  ImageMounts(const store::StoredSandbox& sandbox, const image::Image& image,
              const backend::LaunchPlan& plan, bool is_microvm)
      : sandbox_(sandbox), image_(image), plan_(plan), is_microvm_(is_microvm) {}

  Result<backend::Mount> prepare_root() const;
  // Has the home, and the workspace of a sandbox without a project, show what the image has for
  // them. Gives the targets that now lie over the image.
  Result<Strings> show_in_own_trees(std::vector<backend::Mount>& mounts) const;

 private:
  Result<Directory> make_own(const Directory& parent, const std::string& name) const;
  bool can_overlay() const;
  Result<std::optional<confine::IdMap>> stored_ids() const;
  Result<> copy(const image::LayerStack& files, const Directory& into) const;
  Result<Strings> layers_at(const std::string& path, const image::LayerStack& files) const;
  Result<bool> show_in(backend::Mount& mount, const std::string& name,
                       const std::string& path) const;

  const store::StoredSandbox& sandbox_;
  const image::Image& image_;
  const backend::LaunchPlan& plan_;
  bool is_microvm_;
};

// Gives a sandbox without a project its workspace where its snapshot had that. Tells one that has a
// project that it does not start in the snapshot's.
void place_workspace(std::vector<backend::Mount>& mounts, const store::StoredSandbox& sandbox,
                     const image::Image& image, bool is_first_run);

}  // namespace redoubt::rootfs
