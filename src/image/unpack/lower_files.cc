#include "image/unpack/lower_files.h"

#include <unistd.h>

namespace redoubt::image {

LowerFiles LowerFiles::of(const LayerStack& stack) {
  return {.find = [stack](const std::string& path) -> Result<std::optional<LayerEntry>> {
            auto found = TRY(stack.find(path));
            if (!found) return std::nullopt;
            return std::move(found->entry);
          },
          .read = [stack](const std::string& path, uint64_t offset) -> Result<std::string> {
            const Fd file = TRY(stack.open_regular(path));
            std::string piece(256 * kKiB, '\0');
            const ssize_t size =
                pread(file.get(), piece.data(), piece.size(), static_cast<off_t>(offset));
            TRY(check(size, "cannot read ", path));
            piece.resize(size);
            return piece;
          }};
}

}  // namespace redoubt::image
