#pragma once

#include "image/unpack/assemble.h"
#include "image/unpack/layer_marks.h"

namespace redoubt::image {

// With an owners layer over each and a fork's frozen copies on top, they still fit in one mount.
constexpr size_t kMaxMountedLayers = 20;

// The layers of an image that is being made, from the lowest up. New ones stay in the draft until
// the image is stored, and stored ones cannot be deleted while this lives.
class LayerChain {
 public:
  LayerChain(const ImageJob& job, const ImageDraft& draft)
      : job_(job), draft_(draft), blobs_(job.most_bytes, draft.directory()) {}

  // Begins with the lowest `count` layers of an image.
  Result<> add_image(const Image& image, size_t count);
  // Gives whether the store has this layer over the present ones.
  Result<bool> add_stored(const std::string& diff_id);
  // A regular file with a tar archive, compressed or not. Gives the digest of the tar.
  Result<std::string> add_archive(int fd, const std::string& step);
  // Moves an extractor's tree from that path in the draft, as the lowest layer.
  Result<> add_tree(const std::string& path, const std::string& diff_id, const OwnerList& owners);

  Strings diff_ids() const;
  std::string top_id() const { return layers_.empty() ? "" : layers_.back().record.id; }
  Result<bool> has_files() const;
  // Completes the record, and stores the image without a name.
  Result<Image> finish(ImageRecord record, const std::string& config) const;

 private:
  Result<Directory> begin_layer() const;
  Result<> add_new(Directory directory, LayerRecord record, const LayerMarks& marks);
  Result<> flatten(const Directory& directory, LayerRecord& record);
  Result<OwnerList> copy(const LayerStack& stack, const Directory& into, LayerStack base);
  bool continues_chain(const LayerRecord& record) const;
  const StoredLayer& layer(const std::string& id) const;
  Strings top_stack() const { return layers_.empty() ? Strings() : layers_.back().record.stack; }
  std::string next_id(const std::string& diff_id) const;
  Result<LayerStack> open(const Strings& ids) const;

  const ImageJob& job_;
  const ImageDraft& draft_;
  std::vector<StoredLayer> layers_;
  uint64_t spent_ = 0;  // on trees, flattened ones too
  UnpackBudget blobs_;
};

// Of the layers that would be mounted, the topmost first, how many become one tree. Whatever the
// weights, a file that is a large part of the image is copied only a few times.
size_t count_to_flatten(const std::vector<uint64_t>& weights);

}  // namespace redoubt::image
