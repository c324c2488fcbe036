#include "lifecycle/directory_diff.h"

#include "backend/launch_plan.h"
#include "base/path.h"
#include "base/report.h"
#include "image/rooted_path.h"
#include "lifecycle/selection.h"
#include "store/images.h"
#include "store/sandbox_layout.h"
#include "store/sandbox_trees.h"

namespace redoubt::lifecycle {
namespace {

bool is_in_project(const store::SandboxRecord& record, const std::string& path) {
  return (!record.project.empty() && is_within(path, record.project)) ||
         (!record.git_directory.empty() && is_within(path, record.git_directory));
}

class DirectoryFinder {
 public:
  DirectoryFinder(const store::StoredSandbox& sandbox, const std::optional<image::Image>& image)
      : sandbox_(sandbox.directory()),
        record_(sandbox.record()),
        image_(image),
        has_system_(image && !image->record.uses_host_system),
        layout_(store::SandboxLayout::load(sandbox_).value_or(store::SandboxLayout())) {
    // An earlier release recorded no layout.
    if (record_.project.empty() && layout_.scratch.target.empty())
      layout_.scratch.target = "/workspace";
  }

  Result<workspace::protocol::DiffDirectory> plan(const workspace::DiffRequest& request) const {
    workspace::protocol::DiffDirectory job{.request = request, .store = sandbox_.path()};
    Strings& paths = job.request.paths;
    std::string spelled = absolute_path("/", request.directory);
    if (request.directory.empty()) {
      spelled = working_directory();
      if (paths.size() == 1 && paths[0].starts_with('/') && !is_within(resolve(paths[0]), spelled))
        spelled = absolute_path("/", paths[0]);
    }
    const std::string& directory = job.request.directory = resolve(spelled);
    // The directory's own name stands for all of it, with what git ignores summarised.
    if (paths.size() == 1 && paths[0].starts_with('/') && resolve(paths[0]) == directory)
      paths.clear();
    for (std::string& path : paths) {
      if (path.empty()) return fail_input("a path is empty", "name a file, or . for all");
      const std::string full = absolute_path(spelled, path);
      const std::string& top = is_within(full, spelled) ? spelled : directory;
      if (!is_within(full, top))
        return fail_input(concat(path, " is outside ", spelled), "show one directory at a time");
      path = relative_path(full, top);
    }
    TRY(find_layers(job));
    return job;
  }

 private:
  static bool is_in(const store::SandboxLayout::Tree& tree, const std::string& path) {
    return !tree.target.empty() && is_within(path, tree.target);
  }

  static bool is_in_memory(const std::string& path) {
    return backend::is_kernel_interface(path) || is_within(path, "/tmp") || is_within(path, "/dev");
  }

  std::string resolve(const std::string& spelled) const {
    std::string path = absolute_path("/", spelled);
    if (!has_system_ || is_in(layout_.scratch, path) || is_in(layout_.home, path)) return path;
    return "/" + image::resolve_in_root(image_->root, path).value_or(path.substr(1));
  }

  std::string working_directory() const {
    const std::string wanted = has_system_ ? resolve(image_->record.working_directory) : "/";
    return wanted == "/" || is_in_memory(wanted) ? layout_.scratch.target : wanted;
  }

  // `in_image` is where the image has the files that lie beneath the tree, or were copied into it.
  Result<> use_own_tree(const store::SandboxTree& tree, const store::SandboxLayout::Tree& place,
                        const std::string& in_image,
                        workspace::protocol::DiffDirectory& job) const {
    job.written = TRY(store::written_layers(sandbox_, tree));
    job.inner = relative_path(job.request.directory, place.target);
    job.is_copy = sandbox_.has(concat(tree.path, ".filled"));
    if (image_ && (place.shows_image || job.is_copy))
      job.image = TRY(image_->root.subdirectory(in_image)).paths();
    return {};
  }

  Result<> find_layers(workspace::protocol::DiffDirectory& job) const {
    const std::string& directory = job.request.directory;
    if (is_in_project(record_, directory)) {
      return fail_input(directory + " is in the project",
                        concat("name it as a path: redoubt diff ", record_.name, " -- PATH"));
    }
    const auto& [home, scratch] = std::tie(layout_.home, layout_.scratch);
    // A snapshot's workspace may lie within the home.
    if (is_in(scratch, directory) && !(is_in(home, directory) && is_in(scratch, home.target)))
      return use_own_tree(store::kScratchTree, scratch, scratch.target, job);
    if (is_in(home, directory)) {
      return use_own_tree(store::kHomeTree, home,
                          image_ && !record_.is_root ? image_->record.home : home.target, job);
    }
    if (is_in_memory(directory)) {
      return fail_input(directory + " is not stored with the sandbox",
                        "copy files out of a running one with redoubt cp");
    }
    if (!has_system_) {
      return fail_input(
          concat("the sandbox ", record_.name, " has no image, and cannot change ", directory),
          "name a directory of its workspace or its home");
    }
    const std::string copy = join_path(store::StoredSandbox::kSystemName, "copy");
    job.is_copy = sandbox_.has(copy);
    job.written = job.is_copy ? Strings{sandbox_.path_of(copy)}
                              : TRY(store::written_layers(sandbox_, store::kSystemTree));
    job.image = image_->root.paths();
    job.inner = directory.substr(1);
    for (const std::string& apart : {home.target, scratch.target, record_.project}) {
      if (!apart.empty() && is_within(apart, directory))
        say(concat(apart, " is stored apart, and is not in this diff; name it to see it"));
    }
    return {};
  }

  const Directory& sandbox_;
  const store::SandboxRecord& record_;
  const std::optional<image::Image>& image_;
  bool has_system_;
  store::SandboxLayout layout_;
};

}  // namespace

Result<> aim_diff(const store::SandboxRecord& record, const std::string& base, const Strings& typed,
                  workspace::DiffRequest& request) {
  if (!request.directory.empty() && !request.directory.starts_with('/')) {
    return fail_input(request.directory + " is not an absolute path",
                      "name the directory as the sandbox sees it, such as /testbed");
  }
  if (request.directory.empty() && !record.project.empty() && !record.image.empty() &&
      typed.size() == 1 && typed[0].starts_with('/') &&
      !is_in_project(record, absolute_path("/", typed[0])))
    request.directory = typed[0];
  const bool is_of_project = request.directory.empty() && !record.project.empty();
  request.paths = is_of_project ? TRY(review_names(record, base, typed)) : typed;
  return {};
}

Result<workspace::ChangeSummary> diff_directory(const store::Host& host, const store::State& state,
                                                const store::StoredSandbox& sandbox,
                                                const workspace::DiffRequest& request,
                                                const workspace::TextSink& sink) {
  const auto kept = TRY(state.find(sandbox.record().id));
  const std::optional<image::Image> image = TRY(store::choose_image(state, "", kept));
  const auto job = TRY(DirectoryFinder(sandbox, image).plan(request));
  return workspace::diff_directory(sandbox.workspace_spec(), state.directory(), host.environment,
                                   job, sink);
}

}  // namespace redoubt::lifecycle
