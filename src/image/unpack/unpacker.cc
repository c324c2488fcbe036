#include "image/unpack/unpacker.h"

#include <algorithm>
#include <map>

#include "base/crypto.h"
#include "base/path.h"
#include "image/reference.h"
#include "image/unpack/budget.h"
#include "image/unpack/protocol.h"
#include "image/unpack/workers.h"

namespace redoubt::image {
namespace {

class DirectorySender {
 public:
  DirectorySender(WorkerLink& extractor, const Progress& progress)
      : extractor_(extractor),
        report_([this, &progress] { return progress("copying", sent_, 0); }) {}

  Result<std::string> send_layer(const Directory& source) {
    TRY(extractor_.send(BeginLayer{.is_archive = false}, report_));
    TRY(send_tree(source, ""));
    TRY(extractor_.send(LayerDone(), report_));
    TRY(extractor_.receive<LayerDone>(report_));
    return concat(kDigestPrefix, sum_.finish_hex());
  }

 private:
  using Kind = LayerEntry::Kind;

  Result<> send_tree(const Directory& source, const std::string& path) {
    std::vector<DirectoryEntry> entries = TRY(source.entries());
    std::ranges::sort(entries, {}, &DirectoryEntry::name);
    const dev_t device = TRY(file_status(source.fd())).st_dev;
    for (const DirectoryEntry& entry : entries) {
      const auto status = TRY(source.status(entry.name));
      if (!status) continue;
      const std::string inner = join_path(path, entry.name);
      TRY(send_entry(source, inner, *status));
      if (S_ISDIR(status->st_mode) && status->st_dev == device)
        TRY(send_tree(TRY(source.subdirectory(entry.name)), inner));
    }
    return {};
  }

  Result<> send_entry(const Directory& source, const std::string& path, const FileStatus& status) {
    LayerEntry entry{.kind = LayerEntry::kind_of(status.st_mode),
                     .path = path,
                     .mode = status.st_mode,
                     .size = S_ISREG(status.st_mode) ? static_cast<uint64_t>(status.st_size) : 0,
                     .modified = status.st_mtim};
    if (entry.kind == Kind::kLink)
      entry.target = TRY(located(source.link_target(base_name(path)), path));
    if (entry.kind == Kind::kFile && status.st_nlink > 1) {
      const auto [first, is_new] = linked_.try_emplace({status.st_dev, status.st_ino}, path);
      if (!is_new) entry = {.kind = Kind::kHardLink, .path = path, .target = first->second};
    }
    sum_.add(concat(path, '\0', entry.target, '\0', entry.mode, " ", entry.size, " ",
                    nanoseconds(entry.modified), "\n"));
    sent_ += UnpackBudget::kEntryBytes;
    TRY(extractor_.send(NextEntry{entry}, report_));
    if (entry.kind != Kind::kFile) return {};

    const Fd file = TRY(located(source.open_regular(base_name(path)), path));
    while (true) {
      const size_t size = TRY(located(read_some(file.get(), buffer_.data(), buffer_.size()), path));
      const Bytes piece{buffer_.substr(0, size)};
      sum_.add(piece.bytes);
      sent_ += size;
      TRY(extractor_.send(piece, report_));
      if (size == 0) return {};
    }
  }

  WorkerLink& extractor_;
  WorkerLink::OnWait report_;
  uint64_t sent_ = 0;
  Sha256 sum_;
  std::string buffer_ = std::string(128 * kKiB, '\0');
  std::map<std::pair<dev_t, ino_t>, std::string> linked_;
};

}  // namespace

Result<Unpacker> Unpacker::start(const Directory& root, uint64_t most_bytes,
                                 const Progress& progress) {
  // Opened anew, so that the extractor shares no offset or lock with the caller.
  const Directory given = TRY(root.subdirectory(""));
  confine::Worker extractor = TRY(confine::Worker::start(
      {.role = kExtractorRole, .name = "the extractor", .descriptors = {given.fd()}}));
  TRY(extractor.channel().send(BeginTree{root.path(), most_bytes}));
  return Unpacker(std::move(extractor), progress);
}

Result<std::string> Unpacker::add_archive(int fd, const std::string& step) {
  const FileStatus status = TRY(file_status(fd));
  const uint64_t total = S_ISREG(status.st_mode) ? status.st_size : 0;
  uint64_t done = 0;
  const WorkerLink::OnWait report = [&] { return progress_(step, done, total); };
  // The extractor says nothing before the end, unless it fails.
  const WorkerLink::OnWait while_idle = [&]() -> Result<> {
    if (extractor_.is_readable()) return extractor_.await_failure(report);
    return report();
  };
  WorkerLink decompressor(TRY(confine::Worker::start(
      {.role = kDecompressorRole, .name = "the decompressor", .descriptors = {fd}})));
  TRY(extractor_.send(BeginLayer{.is_archive = true}, report));
  Sha256 sum;
  for (bool is_last = false; !is_last;) {
    const ipc::Frame frame = TRY(decompressor.receive_frame(while_idle));
    if (frame.type == ipc::Failed::kType) {
      // The extractor adds the name of the entry at which the stream broke off.
      TRY(extractor_.send(TRY(ipc::decode<ipc::Failed>(frame)), report));
      return extractor_.await_failure(report);
    }
    Decompressed piece = TRY(ipc::decode<Decompressed>(frame));
    done = piece.input_read;
    is_last = piece.is_last;
    sum.add(piece.bytes);
    TRY(piece.bytes.empty() ? while_idle()
                            : extractor_.send(Bytes{std::move(piece.bytes)}, report));
  }
  TRY(extractor_.send(Bytes(), report));
  TRY(extractor_.receive<LayerDone>(report));
  return concat(kDigestPrefix, sum.finish_hex());
}

Result<std::string> Unpacker::add_directory(const Directory& source) {
  return DirectorySender(extractor_, progress_).send_layer(source);
}

}  // namespace redoubt::image
