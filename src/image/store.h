#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/directory.h"
#include "image/layer_store.h"
#include "image/reference.h"

namespace redoubt::image {

struct ImageRecord {
  // Of its configuration, which is what other tools call an image's id; of a plain tree, its
  // content's. Either way one digest stands for one tree.
  std::string digest;
  std::string platform;  // empty where the source did not say
  Strings environment;
  std::string working_directory;
  std::string user;  // as USER has it, or empty
  uint64_t bytes = 0;
  int64_t added_ns = 0;
  // The ids of its layers, the lowest first. None where an earlier release unpacked it as one tree.
  Strings layers;
  // Those of them whose trees are mounted, the topmost first. A tree may stand for several layers.
  Strings stack;
  // False where an earlier release unpacked it, or the image that it was made from.
  bool has_owners = false;
  // Of a snapshot: where it has the sandbox's home and workspace, and whether it has only those,
  // for use over the host's system.
  std::string home;
  std::string workspace;
  bool uses_host_system = false;

  std::string short_id() const { return digest.substr(kDigestPrefix.size(), 12); }
};

// In an image's directory, unless it was imported as a plain tree.
constexpr const char* kConfigName = "config.json";

// An unpacked image. It never changes, and is not deleted while this object lives.
struct Image {
  ImageRecord record;
  LayerStack root;
  Directory lock;  // its directory in the store
};

// Fails, with the remedy, unless the owners of the image's files are known.
Result<> require_owners(const Image& image, const std::string& name);

// A directory in which an image is made. Unless it is committed, it goes with this object, or
// after a crash with the next sweep.
class ImageDraft {
 public:
  ImageDraft(Directory parent, Directory own) : parent_(std::move(parent)), own_(std::move(own)) {}
  ImageDraft(ImageDraft&&) = default;
  ImageDraft& operator=(ImageDraft&&) = delete;
  ~ImageDraft();

  const Directory& directory() const { return own_; }

 private:
  Directory parent_;
  Directory own_;
};

// The user's images, in the state directory:
//   images/names.json            the digest that each name stands for
//   images/HEX/                  an image: image.json and config.json, or an earlier release's
//   root/ images/layers/HEX/           a layer; see layer_store.h images/cache/                the
//   digest that each step of a build gave images/drafts/               what is being made or
//   deleted
class ImageStore {
 public:
  // With an owner, which is an API token's name, it reads that owner's names and then the user's,
  // and changes only that owner's names and cache.
  static Result<ImageStore> open(const Directory& state, std::string owner = {});
  // Among the names and the images' records.
  static std::vector<Error> find_damage(const Directory& state);

  const Directory& directory() const { return directory_; }
  const std::string& owner() const { return owner_; }

  // By name, by digest, or by 12 or more digits of that. Fails with ENOENT where there is none.
  Result<Image> find(const std::string& text) const;
  Result<Image> find_digest(const std::string& digest) const;

  struct Listed {
    ImageRecord record;
    Strings names;
    std::map<std::string, Strings> owned_names;  // by owner
    uint64_t shared_bytes = 0;                   // of layers that another listed image has too
  };
  struct Listing {
    std::vector<Listed> images;  // the latest first
    uint64_t bytes = 0;          // of all layers, with their blobs
    uint64_t cached_bytes = 0;   // of those that only the build cache has
    std::vector<Error> unreadable;
  };
  Result<Listing> list() const;

  Result<ImageDraft> begin() const;
  // Fails with ENOENT where there is none.
  Result<StoredLayer> find_layer(const std::string& id) const;
  // Stores an image without a name. Each new layer is in the draft, at layers/POSITION.
  Result<Image> commit(const ImageDraft& draft, const ImageRecord& record,
                       const std::string& config) const;
  Result<> add_name(const Image& image, const ImageReference& name) const;
  // Forgets a name or, given a digest, all of its names. Gives the digest.
  Result<std::string> remove_name(const std::string& text) const;

  // The build cache, which keeps an image without a name until it has been unused for a while.
  Result<> remember(const std::string& key, const Image& image) const;
  Result<std::optional<Image>> recall(const std::string& key) const;
  // Forgets what has been unused for that long, and the oldest of what takes more than that.
  Result<> prune_cache(uint64_t age_ms, uint64_t most_bytes) const;

  // Deletes abandoned drafts, the images that have no name, are not open, cached or among the
  // digests that `needed` gives, and the layers of no image. Gives how many images went.
  Result<size_t> sweep(const std::function<Result<Strings>()>& needed) const;

 private:
  static constexpr const char* kDraftsName = "drafts";
  // An owner's name for an image comes after the owner and a space.
  using Names = std::map<std::string, std::string>;
  struct Match {
    std::string digest;
    Strings names;
  };

  Result<Directory> lock(int kind) const;
  Result<Names> read_names() const;
  Result<> write_names(const Names& names) const;
  Result<Match> match(const Names& names, const std::string& text) const;
  std::string key_of(const std::string& name) const;
  static Listed listed(const Names& names, const ImageRecord& record);
  Result<Strings> digests() const;
  Result<ImageRecord> read_record(const std::string& digest) const;
  Result<size_t> drop_unused(const std::function<Result<Strings>()>& needed,
                             const Directory& drafts) const;
  Result<Image> open_image(const std::string& digest) const;

  Directory directory_;
  std::string owner_;
};

}  // namespace redoubt::image
