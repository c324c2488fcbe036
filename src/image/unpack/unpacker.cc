#include "image/unpack/unpacker.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <thread>

#include "base/crypto.h"
#include "base/path.h"
#include "image/reference.h"
#include "image/unpack/budget.h"
#include "image/unpack/lower_files.h"
#include "image/unpack/protocol.h"
#include "image/unpack/worker_link.h"
#include "image/unpack/workers.h"

namespace redoubt::image {
namespace {

class DirectorySender {
 public:
  DirectorySender(WorkerLink& extractor, const Progress& progress)
      : extractor_(extractor),
        report_([this, &progress] { return progress("copying", sent_, 0); }) {}

  Result<std::string> send_layer(const Directory& source) {
    top_ = TRY(file_status(source.fd()));
    TRY(send_tree(source, ""));
    TRY(extractor_.send(LayerDone(), report_));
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
                     .modified = status.st_mtim,
                     .uid = status.st_uid == top_.st_uid ? 0 : status.st_uid,
                     .gid = status.st_gid == top_.st_gid ? 0 : status.st_gid};
    if (entry.kind == Kind::kLink)
      entry.target = TRY(located(source.link_target(base_name(path)), path));
    if (entry.kind == Kind::kFile && status.st_nlink > 1) {
      const auto [first, is_new] = linked_.try_emplace({status.st_dev, status.st_ino}, path);
      if (!is_new) entry = {.kind = Kind::kHardLink, .path = path, .target = first->second};
    }
    sum_.add(concat(path, '\0', entry.target, '\0', entry.mode, " ", entry.size, " ",
                    nanoseconds(entry.modified), "\n"));
    if (entry.uid != 0 || entry.gid != 0) sum_.add(concat(entry.uid, ":", entry.gid, "\n"));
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
  FileStatus top_{};  // whoever owns the tree stands for root
  uint64_t sent_ = 0;
  Sha256 sum_;
  std::string buffer_ = std::string(128 * kKiB, '\0');
  std::map<std::pair<dev_t, ino_t>, std::string> linked_;
};

Result<> answer_about_lower(ipc::Channel& extractor, const LowerFiles& lower) {
  const AskLower question = TRY(extractor.receive<AskLower>());
  if (question.offset)
    return extractor.send(Bytes{TRY(lower.read(question.path, *question.offset))});
  return extractor.send(LowerEntry{TRY(lower.find(question.path))});
}

// Answers on a thread, since the extractor asks while its parent is busy sending it the archive.
class LowerServer {
 public:
  LowerServer(Fd socket, const LayerStack& lower) : channel_(std::move(socket)) {
    if (lower.empty()) return;
    thread_ = std::jthread([this, files = LowerFiles::of(lower)] {
      Result<> answered;
      while (answered) answered = answer_about_lower(channel_, files);
      ignore_failure(channel_.send(ipc::Failed::from(answered.error())));
    });
  }
  LowerServer(const LowerServer&) = delete;
  LowerServer& operator=(const LowerServer&) = delete;
  ~LowerServer() { shutdown(channel_.fd(), SHUT_RDWR); }

 private:
  ipc::Channel channel_;
  std::jthread thread_;
};

Result<> receive_marks(WorkerLink& extractor, const Extraction& extraction, Extracted& extracted) {
  const WorkerLink::OnWait report = [&] { return extraction.progress("unpacking", 0, 0); };
  for (uint64_t received = 0; received <= kWorkerMemory;) {
    const ipc::Frame frame = TRY(extractor.receive_frame(report));
    if (frame.type == ipc::Failed::kType)
      return Failure(TRY(ipc::decode<ipc::Failed>(frame)).error());
    if (frame.type == LayerDone::kType) {
      extracted.spent = TRY(ipc::decode<LayerDone>(frame)).spent;
      return {};
    }
    received += frame.payload.size();
    LayerMarks some = TRY(ipc::decode<Marks>(frame)).marks;
    extracted.marks.owners.merge(some.owners);
    extracted.marks.hidden.merge(some.hidden);
    extracted.marks.cleared.merge(some.cleared);
  }
  return fail("the extractor sent more than it can hold", "report this as a bug");
}

// `send` gives the digest of what it has sent.
Result<Extracted> extract(const Extraction& extraction, bool is_archive,
                          const std::function<Result<std::string>(WorkerLink&)>& send) {
  // Opened anew, so that the extractor shares no offset or lock with the caller.
  const Directory given = TRY(extraction.tree.subdirectory(""));
  FdPair lower = TRY(make_socket_pair());
  confine::Worker worker =
      TRY(confine::Worker::start({.role = kExtractorRole,
                                  .name = "the extractor",
                                  .descriptors = {given.fd(), lower.second.get()}}));
  TRY(worker.channel().send(BeginLayer{given.path(), extraction.most_bytes, extraction.spent,
                                       !extraction.lower.empty(), is_archive}));
  WorkerLink extractor(std::move(worker));
  const LowerServer server(std::move(lower.first), extraction.lower);
  Extracted extracted{.digest = TRY(send(extractor))};
  TRY(receive_marks(extractor, extraction, extracted));
  return extracted;
}

Result<WorkerLink> start_decompressor(int fd) {
  return WorkerLink(TRY(confine::Worker::start(
      {.role = kDecompressorRole, .name = "the decompressor", .descriptors = {fd}})));
}

Result<std::string> send_archive(WorkerLink& extractor, int fd, const Progress& progress,
                                 const std::string& step) {
  const FileStatus status = TRY(file_status(fd));
  const uint64_t total = S_ISREG(status.st_mode) ? status.st_size : 0;
  uint64_t done = 0;
  const WorkerLink::OnWait report = [&] { return progress(step, done, total); };
  // The extractor says nothing before the end, unless it fails.
  const WorkerLink::OnWait while_idle = [&]() -> Result<> {
    if (extractor.is_readable()) return extractor.await_failure(report);
    return report();
  };
  WorkerLink decompressor = TRY(start_decompressor(fd));
  Sha256 sum;
  for (bool is_last = false; !is_last;) {
    const ipc::Frame frame = TRY(decompressor.receive_frame(while_idle));
    if (frame.type == ipc::Failed::kType) {
      // The extractor adds the name of the entry at which the stream broke off.
      TRY(extractor.send(TRY(ipc::decode<ipc::Failed>(frame)), report));
      return extractor.await_failure(report);
    }
    Decompressed piece = TRY(ipc::decode<Decompressed>(frame));
    done = piece.input_read;
    is_last = piece.is_last;
    sum.add(piece.bytes);
    TRY(piece.bytes.empty() ? while_idle() : extractor.send(Bytes{std::move(piece.bytes)}, report));
  }
  TRY(extractor.send(Bytes(), report));
  return concat(kDigestPrefix, sum.finish_hex());
}

}  // namespace

Result<Extracted> extract_archive(const Extraction& extraction, int fd, const std::string& step) {
  return extract(extraction, true, [&](WorkerLink& extractor) {
    return send_archive(extractor, fd, extraction.progress, step);
  });
}

Result<Extracted> extract_directory(const Extraction& extraction, const Directory& source) {
  return extract(extraction, false, [&](WorkerLink& extractor) {
    return DirectorySender(extractor, extraction.progress).send_layer(source);
  });
}

Result<> decompress_archive(int fd, const std::function<Result<>(std::string_view)>& sink,
                            const Progress& progress, const std::string& step) {
  const auto total = static_cast<uint64_t>(TRY(file_status(fd)).st_size);
  Decompressed piece;
  const WorkerLink::OnWait report = [&] { return progress(step, piece.input_read, total); };
  WorkerLink decompressor = TRY(start_decompressor(fd));
  while (!piece.is_last) {
    piece = TRY(decompressor.receive<Decompressed>(report));
    if (!piece.bytes.empty()) TRY(sink(piece.bytes));
    TRY(report());
  }
  return {};
}

}  // namespace redoubt::image
