#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/directory.h"
#include "image/reference.h"

namespace redoubt::image {

struct ImageRecord {
  // Of its configuration, which is what other tools call an image's id; of a plain tree, its
  // content's. Either way one digest stands for one tree.
  std::string digest;
  std::string platform;  // empty where the source did not say
  Strings environment;
  std::string working_directory;
  uint64_t bytes = 0;
  int64_t added_ns = 0;

  std::string short_id() const { return digest.substr(kDigestPrefix.size(), 12); }
};

// An unpacked image. It never changes, and is not deleted while this object lives.
struct Image {
  ImageRecord record;
  Directory root;
  Directory lock;
};

// A directory in which an image is made. Unless it is committed, it goes with this object, or
// after a crash with the next sweep.
class ImageDraft {
 public:
  static constexpr const char* kRootName = "root";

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
//   images/HEX/image.json, root/ an image
//   images/drafts/               what is being made or deleted
class ImageStore {
 public:
  static Result<ImageStore> open(const Directory& state);
  // Among the names and the images' records.
  static std::vector<Error> find_damage(const Directory& state);

  const Directory& directory() const { return directory_; }

  // By name, by digest, or by 12 or more digits of that. Fails with ENOENT where there is none.
  Result<Image> find(const std::string& text) const;
  Result<Image> find_digest(const std::string& digest) const;

  struct Listed {
    ImageRecord record;
    Strings names;
  };
  struct Listing {
    std::vector<Listed> images;  // the latest first
    std::vector<Error> unreadable;
  };
  Result<Listing> list() const;

  Result<ImageDraft> begin() const;
  Result<> commit(const ImageDraft& draft, const ImageRecord& record,
                  const ImageReference& name) const;
  Result<> add_name(const Image& image, const ImageReference& name) const;
  // Forgets a name or, given a digest, all of its names. Gives the digest.
  Result<std::string> remove_name(const std::string& text) const;

  // Deletes abandoned drafts, and the images that have no name, are not open and are not among
  // the digests that `needed` gives. Gives how many images went.
  Result<size_t> sweep(const std::function<Result<Strings>()>& needed) const;

 private:
  using Names = std::map<std::string, std::string>;
  struct Match {
    std::string digest;
    Strings names;
  };

  Result<Directory> lock(int kind) const;
  Result<Names> read_names() const;
  Result<> write_names(const Names& names) const;
  Result<Match> match(const Names& names, const std::string& text) const;
  Result<Strings> digests() const;
  Result<Image> open_image(const std::string& digest) const;

  Directory directory_;
};

}  // namespace redoubt::image
