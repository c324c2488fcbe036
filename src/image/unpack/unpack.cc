#include "image/unpack/unpack.h"

#include <dirent.h>

#include <algorithm>
#include <map>

#include "base/crypto.h"
#include "base/path.h"
#include "image/reference.h"
#include "image/unpack/archive_reader.h"
#include "image/unpack/layer_writer.h"

namespace redoubt::image {
namespace {

using Kind = LayerEntry::Kind;

// The most that may lie between two files: headers, attributes, and the padding at the end.
constexpr uint64_t kLongestGap = 16 * kMiB;

class DirectoryCopier {
 public:
  DirectoryCopier(const Directory& root, UnpackBudget& budget, const Progress& progress)
      : writer_(root, budget), budget_(budget), progress_(progress) {}

  Result<> copy(const Directory& source, const std::string& path) {
    std::vector<DirectoryEntry> entries = TRY(source.entries());
    std::ranges::sort(entries, {}, &DirectoryEntry::name);
    const dev_t device = TRY(file_status(source.fd())).st_dev;
    for (const DirectoryEntry& entry : entries) {
      const auto status = TRY(source.status(entry.name));
      if (!status) continue;
      const std::string inner = join_path(path, entry.name);
      TRY(located(copy_entry(source, inner, *status), inner));
      if (S_ISDIR(status->st_mode) && status->st_dev == device)
        TRY(copy(TRY(source.subdirectory(entry.name)), inner));
    }
    return {};
  }

  std::string digest() { return concat(kDigestPrefix, sum_.finish_hex()); }

 private:
  Result<> copy_entry(const Directory& source, const std::string& path, const FileStatus& status) {
    TRY(progress_("copying", budget_.spent(), 0));
    LayerEntry entry{.kind = LayerEntry::kind_of(status.st_mode),
                     .path = path,
                     .mode = status.st_mode,
                     .size = S_ISREG(status.st_mode) ? static_cast<uint64_t>(status.st_size) : 0,
                     .modified = status.st_mtim};
    if (entry.kind == Kind::kLink) entry.target = TRY(source.link_target(base_name(path)));
    if (entry.kind == Kind::kFile && status.st_nlink > 1) {
      const auto [first, is_new] = linked_.try_emplace({status.st_dev, status.st_ino}, path);
      if (!is_new) entry = {.kind = Kind::kHardLink, .path = path, .target = first->second};
    }
    sum_.add(concat(path, '\0', entry.target, '\0', entry.mode, " ", entry.size, " ",
                    nanoseconds(entry.modified), "\n"));
    if (entry.kind != Kind::kFile) return writer_.add(entry, nullptr);

    const Fd file = TRY(source.open_regular(base_name(path)));
    const ByteSource pieces = read_pieces(file.get(), [&](std::string_view piece) {
      sum_.add(piece);
      return progress_("copying", budget_.spent(), 0);
    });
    uint64_t offset = 0;
    return writer_.add(entry, [&]() -> Result<FilePiece> {
      const std::string_view bytes = TRY(pieces());
      return FilePiece{bytes, std::exchange(offset, offset + bytes.size())};
    });
  }

  LayerWriter writer_;
  const UnpackBudget& budget_;
  const Progress& progress_;
  Sha256 sum_;
  std::map<std::pair<dev_t, ino_t>, std::string> linked_;
};

}  // namespace

Result<std::string> unpack_archive(ByteSource source, const Directory& root, UnpackBudget& budget,
                                   const std::function<Result<>()>& on_progress) {
  const ByteSource plain = TRY(decompress(std::move(source)));
  Sha256 sum;
  uint64_t read = 0;
  const uint64_t spent_before = budget.spent();
  const ByteSource summed = [&]() -> Result<std::string_view> {
    const std::string_view piece = TRY(plain());
    sum.add(piece);
    read += piece.size();
    // What never becomes a file can be a bomb too.
    const uint64_t unpaid = read - std::min(read, budget.spent() - spent_before + kLongestGap);
    TRY(budget.spend(unpaid));
    TRY(on_progress());
    return piece;
  };
  const auto reader = TRY(ArchiveReader::open(ArchiveReader::Format::kTar, summed));
  LayerWriter writer(root, budget);
  while (const auto entry = TRY(reader->next_entry())) {
    TRY(on_progress());
    TRY(located(writer.add(*entry, [&] { return reader->next_piece(); }),
                entry->path.substr(0, 256)));
  }
  TRY(drain(summed));
  return concat(kDigestPrefix, sum.finish_hex());
}

Result<std::string> unpack_directory(const Directory& source, const Directory& root,
                                     UnpackBudget& budget, const Progress& progress) {
  DirectoryCopier copier(root, budget, progress);
  TRY(copier.copy(source, ""));
  return copier.digest();
}

}  // namespace redoubt::image
