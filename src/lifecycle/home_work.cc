#include "lifecycle/home_work.h"

#include <algorithm>

#include "base/path.h"
#include "base/unicode.h"
#include "policy/kept_paths.h"
#include "store/kept_home/kept_home.h"
#include "store/sandbox_trees.h"
#include "workspace/overlay_tree.h"

namespace redoubt::lifecycle {
namespace {

constexpr size_t kMostNamed = 20;
constexpr size_t kMostLookedAt = 2000;
// Tools keep their own things in dot-directories, and in these.
constexpr std::string_view kToolDirectories[] = {
    "go/pkg", "go/bin", "snap", "node_modules", "perl5", "R", "sdk", "nltk_data", "Library"};

class HomeSearch {
 public:
  HomeSearch(std::vector<Directory> layers, const store::Host& host,
             std::vector<policy::KeptPath> kept)
      : tree_(std::move(layers)), host_(host), kept_(std::move(kept)) {}

  Strings run() {
    search("");
    return std::move(found_);
  }

 private:
  // A mount point is an empty file, and a setting that was copied in has its original.
  bool has_own_file(const std::string& path) {
    if (policy::find_kept_path(kept_, path) != nullptr) return false;
    const workspace::Version found = tree_.at(path);
    if (++looked_at_ > kMostLookedAt) return true;
    if (found.is_file()) {
      const auto original = file_status(join_path(host_.real_home, path));
      return found.entry.size > 0 &&
             (!original || static_cast<uint64_t>(original->st_size) != found.entry.size);
    }
    return std::ranges::any_of(tree_.names_in(path), [&](const auto& name) {
      return has_own_file(join_path(path, name));
    });
  }

  // In a fork, a directory's files may lie in several layers.
  std::string locations_of(const std::string& path) const {
    Strings places;
    for (const Directory& layer : tree_.layers()) {
      if (layer.has(path)) places.push_back(shell_word(layer.path_of(path)));
    }
    return join(places, " and ");
  }

  void search(const std::string& directory) {
    Strings names = tree_.names_in(directory);
    std::ranges::sort(names);
    for (const std::string& name : names) {
      const std::string path = join_path(directory, name);
      if (name.starts_with('.') || contains(kToolDirectories, path) || found_.size() >= kMostNamed)
        continue;
      const bool is_repository = tree_.at(path + "/.git").exists();
      // It leads to the project or a toolchain, and the work may be beside those.
      if (!is_repository && tree_.at(path).is_directory() &&
          (path == "go" || is_directory(join_path(host_.real_home, path)))) {
        search(path);
      } else if (is_repository || has_own_file(path)) {
        found_.push_back(concat(is_repository ? "the repository ~/" : "~/", path,
                                ", outside the project; it is in ", locations_of(path)));
      }
    }
  }

  workspace::OverlayTree tree_;
  const store::Host& host_;
  std::vector<policy::KeptPath> kept_;
  size_t looked_at_ = 0;
  Strings found_;
};

}  // namespace

Strings find_work_in_home(const store::Host& host, const store::StoredSandbox& sandbox) {
  auto home = store::written_layers(sandbox.directory(), store::kHomeTree)
                  .and_then(workspace::OverlayTree::open_layers);
  const auto terms = store::home_terms_of(sandbox.directory()).value_or(std::nullopt);
  return home ? HomeSearch(std::move(*home), host,
                           terms.value_or(store::HomeTerms()).selection.paths)
                    .run()
              : Strings();
}

}  // namespace redoubt::lifecycle
