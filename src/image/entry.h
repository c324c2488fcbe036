#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <string>

#include "base/result.h"

namespace redoubt::image {

// One member of a layer, as its archive describes it.
struct LayerEntry {
  enum class Kind : uint8_t { kFile, kDirectory, kLink, kHardLink, kSpecial };

  Kind kind = Kind::kSpecial;
  std::string path;
  std::string target;  // of either kind of link
  mode_t mode = 0;
  uint64_t size = 0;
  timespec modified{};
  uint32_t uid = 0;
  uint32_t gid = 0;
  static void fields(auto& self, auto& visit) {
    visit(self.kind, self.path, self.target, self.mode, self.size, self.modified.tv_sec,
          self.modified.tv_nsec, self.uid, self.gid);
  }

  static Kind kind_of(mode_t type) {
    if (S_ISREG(type)) return Kind::kFile;
    if (S_ISDIR(type)) return Kind::kDirectory;
    return S_ISLNK(type) ? Kind::kLink : Kind::kSpecial;
  }
};

// What no piece of a file covers is a hole. The last piece is empty.
struct FilePiece {
  std::string_view bytes;
  uint64_t offset = 0;
};
using FileContent = std::function<Result<FilePiece>()>;

}  // namespace redoubt::image
