#include "image/unpack/layer_chain.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/path.h"
#include "image/rooted_path.h"
#include "image/tree_copy.h"
#include "image/unpack/blob_file.h"
#include "image/unpack/unpacker.h"

namespace redoubt::image {
namespace {

class TreeCheck {
 public:
  explicit TreeCheck(bool has_whiteouts) : has_whiteouts_(has_whiteouts) {}

  // Only a subverted extractor makes a tree that this refuses.
  Result<> measure(const Directory& tree, LayerRecord& record, size_t depth = 0) {
    for (const DirectoryEntry& entry : TRY(tree.entries())) {
      const FileStatus status = TRY(tree.status(entry.name)).value_or(FileStatus{});
      const bool is_plain_file =
          entry.type == DT_REG && (status.st_mode & (S_ISUID | S_ISGID)) == 0;
      const bool is_allowed = is_plain_file || entry.type == DT_DIR || entry.type == DT_LNK ||
                              (has_whiteouts_ && is_whiteout(status, true));
      if (depth >= 2 * kMaxImageDepth || !is_allowed)
        return fail("the extractor wrote what no image may have", "report this as a bug");
      if (status.st_nlink == 1 || linked_.insert(status.st_ino).second) {
        record.bytes += status.st_blocks * S_BLKSIZE;
        record.weight += UnpackBudget::kEntryBytes + (is_plain_file ? status.st_size : 0);
      }
      if (entry.type == DT_DIR) TRY(measure(TRY(tree.subdirectory(entry.name)), record, depth + 1));
    }
    return {};
  }

 private:
  bool has_whiteouts_;
  std::set<ino_t> linked_;
};

Result<> store_owners(const Directory& layer, const OwnerList& owners) {
  TRY(layer.remove(kOwnersName));
  return owners.empty() ? Result<>() : layer.create(kOwnersName, format_owners(owners));
}

}  // namespace

size_t count_to_flatten(const std::vector<uint64_t>& weights) {
  constexpr size_t kFewest = 4;
  constexpr uint64_t kLightShare = 16;
  if (weights.size() <= kMaxMountedLayers) return 1;
  // Down to the last layer that is no heavier than those above it, so that what is copied again
  // has doubled since. The lowest layer stays as it is: most images share it.
  size_t deep = 0;
  uint64_t deep_weight = 0;
  uint64_t above = 0;
  for (size_t i = 0; i + 1 < weights.size(); above += weights[i++]) {
    if (i >= 2 && weights[i] > above) continue;
    deep = i + 1;
    deep_weight = above + weights[i];
  }
  // Light layers at the top do instead, so that a small change does not copy a large image.
  size_t light = 0;
  uint64_t light_weight = 0;
  while (light + 1 < weights.size() && (light < kFewest || weights[light] <= light_weight))
    light_weight += weights[light++];
  return light_weight <= deep_weight / kLightShare ? light : deep;
}

const StoredLayer& LayerChain::layer(const std::string& id) const {
  return layers_.at(
      std::ranges::find(layers_, id, [](const StoredLayer& one) { return one.record.id; }) -
      layers_.begin());
}

std::string LayerChain::next_id(const std::string& diff_id) const {
  return layer_id(top_id(), diff_id);
}

Result<LayerStack> LayerChain::open(const Strings& ids) const {
  LayerStack stack;
  for (const std::string& id : ids)
    TRY(stack.add_stored(TRY(layer(id).directory.subdirectory(""))));
  return stack;
}

Strings LayerChain::diff_ids() const {
  Strings digests;
  for (const StoredLayer& one : layers_) digests.push_back(one.record.diff_id);
  return digests;
}

Result<bool> LayerChain::has_files() const {
  return !TRY(TRY(open(top_stack())).names()).empty();
}

Result<> LayerChain::add_image(const Image& image, size_t count) {
  const Strings& ids = image.record.layers;
  for (size_t i = 0; i < std::min(count, ids.size()); ++i) {
    StoredLayer stored = TRY(job_.store.find_layer(ids[i]));
    if (!continues_chain(stored.record)) {
      return fail(stored.directory.path_of(kLayerRecordName) + " is damaged",
                  "remove the images that have this layer, and get them again");
    }
    layers_.push_back(std::move(stored));
  }
  if (!ids.empty() || image.root.empty()) return {};
  // An earlier release's tree stays where it is, since a sandbox may have it mounted.
  const std::string diff_id = digest_of("unpacked " + image.record.digest);
  if (TRY(add_stored(diff_id))) return {};
  TRY(job_.progress("copying", 0, 0));
  TRY(copy(image.root, TRY(draft_.directory().make_subdirectory(kTreeName)), {}));
  return add_tree(kTreeName, diff_id, {});
}

Result<bool> LayerChain::add_stored(const std::string& diff_id) {
  auto stored = job_.store.find_layer(next_id(diff_id));
  if (!stored && stored.error().is_not_found()) return false;
  StoredLayer found = TRY(std::move(stored));
  // The lowest layer's id is its diff id, for which a configuration can give any layer's id.
  if (found.record.diff_id != diff_id || !continues_chain(found.record)) return false;
  layers_.push_back(std::move(found));
  return true;
}

bool LayerChain::continues_chain(const LayerRecord& record) const {
  const auto ids = std::views::transform(layers_, [](const auto& one) { return one.record.id; });
  return record.id == next_id(record.diff_id) &&
         std::ranges::all_of(record.stack, [&](const std::string& id) {
           return id == record.id || std::ranges::find(ids, id) != ids.end();
         });
}

Result<OwnerList> LayerChain::copy(const LayerStack& stack, const Directory& into,
                                   LayerStack base) {
  UnpackBudget budget(job_.most_bytes, into, spent_);
  TreeCopy how{.base = std::move(base)};
  how.before_entry = [&] { return budget.spend_entry(); };
  how.before_content = [&](const FileStatus& file) { return budget.spend_copy(file); };
  auto owners = copy_stack(stack, into, how);
  spent_ = budget.spent();
  return owners;
}

Result<Directory> LayerChain::begin_layer() const {
  if (layers_.size() >= kMaxImageLayers)
    return fail(concat("an image can have at most ", kMaxImageLayers, " layers"),
                "join some steps");
  return draft_.directory().make_subdirectory(join_path(kStoredLayersName, concat(layers_.size())));
}

Result<std::string> LayerChain::add_archive(int fd, const std::string& step) {
  Directory directory = TRY(begin_layer());
  const Directory tree = TRY(directory.make_subdirectory(kTreeName));
  TRY(check(lseek(fd, 0, SEEK_SET), "cannot read an archive"));
  const Extracted extracted = TRY(extract_archive(
      {tree, TRY(open(top_stack())), job_.most_bytes, spent_, job_.progress}, fd, step));
  spent_ = std::max(spent_, extracted.spent);
  const Descriptor blob = TRY(store_blob(directory, fd, blobs_, job_.progress));
  TRY(add_new(std::move(directory),
              {.diff_id = extracted.digest, .blob_digest = blob.digest, .blob_bytes = blob.size},
              extracted.marks));
  return extracted.digest;
}

Result<> LayerChain::add_tree(const std::string& path, const std::string& diff_id,
                              const OwnerList& owners) {
  Directory directory = TRY(begin_layer());
  TRY(draft_.directory().move(path, directory, kTreeName));
  return add_new(std::move(directory), {.diff_id = diff_id}, {.owners = owners});
}

Result<> LayerChain::add_new(Directory directory, LayerRecord record, const LayerMarks& marks) {
  const Directory tree = TRY(directory.subdirectory(kTreeName));
  TRY(check(fchmod(tree.fd(), 0755), "cannot set a mode"));
  TRY(TreeCheck(false).measure(tree, record));
  record.id = next_id(record.diff_id);
  record.stack = top_stack();
  TRY(put_whiteouts(tree, TRY(open(record.stack)), marks));
  TRY(store_owners(directory, marks.owners));
  TRY(flatten(directory, record));
  record.stack.insert(record.stack.begin(), record.id);
  TRY(directory.create(kLayerRecordName, record.to_json()));
  layers_.push_back({std::move(record), std::move(directory)});
  return {};
}

// Files are copied: through hard links, other images would see their link counts change.
Result<> LayerChain::flatten(const Directory& directory, LayerRecord& record) {
  std::vector<uint64_t> weights = {record.weight};
  for (const std::string& id : record.stack) weights.push_back(layer(id).record.weight);
  const size_t count = count_to_flatten(weights);
  if (count == 1) return {};
  TRY(job_.progress("flattening", 0, 0));
  LayerStack whole;
  TRY(whole.add_stored(TRY(directory.subdirectory(""))));
  whole.add_stack(TRY(open(record.stack)));
  record.stack.erase(record.stack.begin(),
                     record.stack.begin() + static_cast<ptrdiff_t>(count - 1));

  constexpr const char* kFlatName = "flat";
  const Directory flat = TRY(directory.make_subdirectory(kFlatName));
  const OwnerList owners = TRY(
      located(copy(whole, flat, TRY(open(record.stack))), concat("flattening ", count, " layers")));
  record.bytes = record.weight = 0;
  TRY(TreeCheck(true).measure(flat, record));
  TRY(directory.remove(kTreeName));
  TRY(directory.move(kFlatName, directory, kTreeName));
  return store_owners(directory, owners);
}

Result<Image> LayerChain::finish(ImageRecord record, const std::string& config) const {
  for (const StoredLayer& one : layers_) record.layers.push_back(one.record.id);
  record.stack = top_stack();
  for (const std::string& id : record.stack) record.bytes += layer(id).record.bytes;
  record.added_ns = wall_clock_ns();
  TRY(job_.progress("storing", record.bytes, 0));
  Image image = TRY(job_.store.commit(draft_, record, config));
  // The store may have had a layer already, in another's archive.
  for (const StoredLayer& one : layers_)
    TRY(compare_blob(job_.store.directory(), one.record.id, one.record.blob_digest));
  return image;
}

}  // namespace redoubt::image
