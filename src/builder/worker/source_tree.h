#pragma once

#include <memory>

#include "builder/worker/messages.h"
#include "image/layer_stack.h"

namespace redoubt::builder {

// What a COPY takes its files from. Paths are relative, and have no link in them.
class SourceTree {
 public:
  struct Found {
    image::LayerEntry entry;
    std::string inode;  // the same for all names of a file; empty where it has only one
  };

  virtual ~SourceTree() = default;

  virtual Result<std::optional<Found>> find(const std::string& path) = 0;
  // Sorted. `find` may not find them all.
  virtual Result<Strings> names_in(const std::string& directory) = 0;
  virtual Result<Fd> open(const std::string& path) = 0;
  // Why there is nothing at this path.
  virtual Error explain_absence(const std::string& path) = 0;
  // Those that `find` was asked for, and has withheld or redacted as credentials.
  virtual Strings hidden() const { return {}; }

  // Follows links as if the tree were the root directory.
  Result<std::string> resolve(const std::string& path);
};

Result<std::unique_ptr<SourceTree>> open_context(const ContextPlace& place);
std::unique_ptr<SourceTree> as_source(image::LayerStack layers);

}  // namespace redoubt::builder
