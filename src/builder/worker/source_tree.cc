#include "builder/worker/source_tree.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/path.h"
#include "dockerfile/pattern.h"
#include "image/rooted_path.h"
#include "workspace/mirror/snapshot.h"

namespace redoubt::builder {
namespace {

using EntryKind = image::LayerEntry::Kind;
using workspace::ManifestRow;

constexpr size_t kMostHiddenNamed = 100;
constexpr int64_t kSecondNs = 1'000'000'000;

class ContextTree final : public SourceTree {
 public:
  ContextTree(const ContextPlace& place, workspace::Snapshot::Ref snapshot,
              dockerfile::IgnoreRules rules)
      : place_(place), snapshot_(std::move(snapshot)), rules_(std::move(rules)) {}

  Result<std::optional<Found>> find(const std::string& path) override {
    const ManifestRow* row = row_at(path);
    if (row == nullptr || row->type == workspace::Entry::Type::kSpecial || !is_kept(path, *row))
      return std::nullopt;
    if (row->has(ManifestRow::kHidden | ManifestRow::kRedacted)) {
      // git needs its own settings, so those are copied as a sandbox has them.
      const bool is_gits = contains(split(path, '/'), ".git") && !row->has(ManifestRow::kHidden);
      if (!is_gits || base_name(path) != "exclude") note_hidden(path);
      if (!is_gits) return std::nullopt;
    }
    image::LayerEntry entry{.kind = EntryKind::kDirectory,
                            .mode = row->mode,
                            .modified = {row->modified_ns / kSecondNs,
                                         std::max<int64_t>(row->modified_ns % kSecondNs, 0)}};
    if (row->is_directory()) return Found{entry};
    const workspace::Version copy = TRY(copy_at(path));
    entry.kind = copy.is_link() ? EntryKind::kLink : EntryKind::kFile;
    if (copy.is_link()) entry.target = TRY(copy.read(kMiB));
    return Found{entry};
  }

  Result<Strings> names_in(const std::string& directory) override {
    Strings names;
    const ManifestRow* row = row_at(directory);
    if (row == nullptr) return names;
    for (const ManifestRow* child : snapshot_->manifest().children_of(*row))
      names.push_back(base_name(snapshot_->manifest().path_of(*child)));
    return names;
  }

  Result<Fd> open(const std::string& path) override {
    const workspace::Version copy = TRY(copy_at(path));
    return copy.tree->open_regular(copy.path);
  }

  Error explain_absence(const std::string& path) override {
    if (row_at(path) != nullptr && rules_.ignores(path))
      return {concat(place_.ignore_file, " leaves out ", path), concat("add the line !", path)};
    if (snapshot_->is_hidden(join_path(place_.path, path))) {
      return {concat(path, " is hidden from sandboxes, and so from builds"),
              "if it may be in the image, list it under show in the policy's [workspace]"};
    }
    return {
        concat("the context has no ", path),
        "check its name, which is from the context's top; .. and links cannot leave the context"};
  }

  Strings hidden() const override { return hidden_; }

 private:
  const ManifestRow* row_at(const std::string& path) const {
    return snapshot_->manifest().find(join_path(place_.path, path));
  }

  Result<workspace::Version> copy_at(const std::string& path) const {
    workspace::Version copy = TRY(snapshot_->find(join_path(place_.path, path)));
    if (copy.has_content()) return copy;
    return fail(concat("the project's mirror has lost ", path), "redoubt prune --all");
  }

  // An ignored directory stays for the sake of an exception within it.
  bool is_kept(const std::string& path, const ManifestRow& row) {
    if (!rules_.ignores(path)) return true;
    if (!row.is_directory() || !rules_.may_keep_beneath(path)) return false;
    const auto [known, is_new] = kept_directories_.try_emplace(path, false);
    if (!is_new) return known->second;
    return known->second = std::ranges::any_of(
               snapshot_->manifest().children_of(row), [&](const ManifestRow* child) {
                 return is_kept(relative_path(snapshot_->manifest().path_of(*child), place_.path),
                                *child);
               });
  }

  void note_hidden(const std::string& path) {
    if (hidden_.size() < kMostHiddenNamed && !contains(hidden_, path)) hidden_.push_back(path);
  }

  const ContextPlace& place_;
  workspace::Snapshot::Ref snapshot_;
  dockerfile::IgnoreRules rules_;
  std::map<std::string, bool> kept_directories_;
  Strings hidden_;
};

class ImageTree final : public SourceTree {
 public:
  explicit ImageTree(image::LayerStack layers) : layers_(std::move(layers)) {}

  Result<std::optional<Found>> find(const std::string& path) override {
    if (path.empty()) return Found{{.kind = EntryKind::kDirectory, .mode = 0755}};
    const auto found = TRY(layers_.find(path));
    if (!found || found->entry.kind == EntryKind::kSpecial) return std::nullopt;
    const bool has_other_names =
        found->entry.kind == EntryKind::kFile && found->status.st_nlink > 1;
    return Found{found->entry, has_other_names ? concat(found->status.st_ino) : ""};
  }

  Result<Strings> names_in(const std::string& directory) override {
    return TRY(layers_.subdirectory(directory)).names();
  }

  Result<Fd> open(const std::string& path) override { return layers_.open_regular(path); }

  Error explain_absence(const std::string& path) override {
    return {concat("the stage or image that it comes from has no /", path),
            "a source there is taken from /, whatever the WORKDIR"};
  }

 private:
  image::LayerStack layers_;
};

}  // namespace

Result<std::string> SourceTree::resolve(const std::string& path) {
  const auto read_link = [this](const std::string& at) -> Result<std::optional<std::string>> {
    const auto found = TRY(find(at));
    if (!found || found->entry.kind != EntryKind::kLink) return std::nullopt;
    return found->entry.target;
  };
  return image::resolve_links(read_link, path);
}

Result<std::unique_ptr<SourceTree>> open_context(const ContextPlace& place) {
  const std::string text =
      TRY(as_bad_input(decode_text(place.ignore_content, place.ignore_file, InvalidUtf8::kKeep)));
  auto rules = dockerfile::IgnoreRules::parse(text);
  if (!rules)
    return fail_input(concat(place.ignore_file, ":", rules.error().message), rules.error().fix);
  auto snapshot =
      TRY(workspace::Snapshot::open(TRY(Directory::open(place.mirror)), place.snapshot));
  return std::make_unique<ContextTree>(place, std::move(snapshot), std::move(*rules));
}

std::unique_ptr<SourceTree> as_source(image::LayerStack layers) {
  return std::make_unique<ImageTree>(std::move(layers));
}

}  // namespace redoubt::builder
