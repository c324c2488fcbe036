#include "workspace/worker/review/image_ignores.h"

#include "base/path.h"

namespace redoubt::workspace {
namespace {

// In the quarantine, where it stands for the work tree.
constexpr const char* kRulesName = "rules";
constexpr size_t kLargestRulesFile = kMiB;

}  // namespace

ImageIgnores::ImageIgnores(const Tree& image, const std::string& directory,
                           const Directory& scratch, const HostGit& git)
    : image_(image), scratch_(scratch), git_(git), work_tree_(directory) {
  const auto is_top = [&](const std::string& path) {
    return image.at(join_path(path, ".git")).exists();
  };
  while (!work_tree_.empty() && !is_top(work_tree_)) work_tree_ = parent_path(work_tree_);
  if (!is_top(work_tree_)) work_tree_ = directory;
  prefix_ = relative_path(directory, work_tree_);
}

Result<bool> ImageIgnores::copy_rules(const Strings& paths, const Directory& to) const {
  PathSet directories = {""};
  for (const std::string& path : paths) {
    std::string above = parent_path(join_path(prefix_, path));
    while (directories.insert(above).second) above = parent_path(above);
  }
  bool has_rules = false;
  for (const std::string& directory : directories) {
    const std::string place = join_path(work_tree_, directory);
    const std::string rules = image_.text_at(join_path(place, ".gitignore"), kLargestRulesFile);
    has_rules = has_rules || !rules.empty();
    if (!rules.empty())
      TRY(TRY(to.make_subdirectory(join_path(kRulesName, directory))).create(".gitignore", rules));
  }
  const std::string excluded =
      image_.text_at(join_path(work_tree_, ".git/info/exclude"), kLargestRulesFile);
  TRY(to.make_subdirectory(kRulesName));
  TRY(TRY(to.make_subdirectory("info")).create("exclude", excluded));
  return has_rules || !excluded.empty();
}

PathSet ImageIgnores::ignored_among(const Strings& paths) const {
  // The "./" keeps a name that begins with a colon from being read as a directive.
  const std::string start = prefix_.empty() ? "./" : concat("./", prefix_, "/");
  const auto output = [&]() -> Result<std::string> {
    if (paths.empty()) return std::string();
    const Quarantine quarantine = TRY(Quarantine::create(scratch_, git_));
    if (!TRY(copy_rules(paths, quarantine.directory()))) return std::string();
    std::string input;
    for (const std::string& path : paths) input += concat(start, path, '\0');
    return quarantine.run(
        {concat("--work-tree=", kRulesName), "check-ignore", "--no-index", "--stdin", "-z"}, input,
        1);
  }();
  PathSet ignored;
  for (const std::string& path : split(output.value_or(""), '\0')) {
    if (path.starts_with(start)) ignored.insert(path.substr(start.size()));
  }
  return ignored;
}

PathSet ImageIgnores::tracked_among(const Strings& paths) const {
  const Version index = image_.at(join_path(work_tree_, ".git/index"));
  if (paths.empty() || !image_.at(join_path(work_tree_, ".git")).exists()) return {};
  const auto output = [&]() -> Result<std::string> {
    if (!index.is_file()) return fail("the index lies elsewhere");
    const Quarantine quarantine = TRY(Quarantine::create(scratch_, git_));
    TRY(quarantine.directory().create("index", TRY(index.read(1024 * kMiB))));
    return quarantine.run({"ls-files", "-z"});
  }();
  if (!output) return {paths.begin(), paths.end()};
  PathSet tracked;
  for (const std::string& path : split(*output, '\0')) {
    if (is_within(path, prefix_)) tracked.insert(relative_path(path, prefix_));
  }
  return tracked;
}

}  // namespace redoubt::workspace
