#include "journal/traffic/spool.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "ipc/gateway_records.h"

// Two locks tell who is alive: the supervisor holds a flock, and the gateway an OFD lock.
namespace redoubt::journal {
namespace {

constexpr const char* kSpoolFolder = "spools";
constexpr uint64_t kSpoolReadSize = 256 * kKiB;
constexpr uint64_t kFirstFreedOffset = 4 * kKiB;
// More than all the requests that a gateway can have under way.
constexpr uint64_t kLargestBacklog = 512 * kMiB;
constexpr int64_t kCatchUpMs = 1000;

struct SpoolHeader {
  uint64_t version = gateway_protocol::kSpoolVersion;
  uint64_t read_up_to = sizeof(SpoolHeader);
};

Result<SpoolHeader> read_spool_header(const Fd& file) {
  SpoolHeader header{.version = 0};
  TRY(check(pread(file.get(), &header, sizeof header, 0), "cannot read the gateway's spool"));
  return header;
}

bool take_writers_lock(const Fd& file) {
  struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return fcntl(file.get(), F_OFD_SETLK, &whole) == 0;
}

bool comes_true_soon(const std::function<bool()>& condition) {
  for (const int64_t deadline = steady_clock_ms() + kCatchUpMs; !condition(); poll(nullptr, 0, 1)) {
    if (steady_clock_ms() > deadline) return false;
  }
  return true;
}

}  // namespace

Result<Spool> Spool::create(const Directory& state, const std::string& id) {
  TRY(state.make_subdirectory(kSpoolFolder));
  const std::string draft = concat(kSpoolFolder, "/.draft-", id);
  Spool spool;
  spool.path_ = concat(kSpoolFolder, "/", id);
  if (state.has(spool.path_)) {
    return fail("the journal has not yet got the records of an earlier run's gateway",
                "redoubt log moves them there, or says why it cannot; then start again");
  }
  spool.file_ = TRY(state.open_file(draft, O_RDWR | O_CREAT | O_TRUNC, 0600));
  spool.writing_end_ = TRY(state.open_file(draft, O_WRONLY | O_APPEND));
  if (flock(spool.file_.get(), LOCK_EX) < 0 || !take_writers_lock(spool.writing_end_))
    return fail_errno("cannot lock ", state.path_of(draft));
  spool.offset_ = sizeof(SpoolHeader);
  TRY(spool.mark_read(spool.offset_));
  // Even without O_APPEND, the gateway then cannot reach the header.
  TRY(check(lseek(spool.writing_end_.get(), 0, SEEK_END), "cannot seek in ", state.path_of(draft)));
  TRY(state.move(draft, state, spool.path_));
  return spool;
}

Result<std::optional<Spool>> Spool::open_abandoned(const Directory& state, const std::string& id) {
  Spool spool;
  spool.path_ = concat(kSpoolFolder, "/", id);
  if (!state.has(spool.path_)) return std::nullopt;
  auto opened = state.open_file(spool.path_, O_RDWR);
  if (!opened && opened.error().is_not_found()) return std::nullopt;
  spool.file_ = TRY(std::move(opened));
  const int file = spool.file_.get();
  const auto size = static_cast<uint64_t>(TRY(file_status(file)).st_size);
  bool is_abandoned = false;
  comes_true_soon([&] {
    is_abandoned = flock(file, LOCK_EX | LOCK_NB) == 0;
    return is_abandoned ||
           read_spool_header(spool.file_).value_or(SpoolHeader()).read_up_to >= size;
  });
  if (!is_abandoned || TRY(file_status(file)).st_nlink == 0) return std::nullopt;
  // The kernel kills a gateway with its supervisor, but not in the same instant.
  if (!comes_true_soon([&] { return take_writers_lock(spool.file_); })) return std::nullopt;
  const SpoolHeader header = TRY(read_spool_header(spool.file_));
  if (header.version > gateway_protocol::kSpoolVersion)
    return fail(state.path_of(spool.path_) + " is from a later release", "use that release");
  // A power cut can leave it empty.
  spool.offset_ = header.version == 0 ? size : header.read_up_to;
  return spool;
}

Strings Spool::ids(const Directory& state) {
  Strings ids;
  const auto entries = state.subdirectory(kSpoolFolder).and_then(&Directory::entries);
  for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>())) {
    if (!entry.name.starts_with('.')) ids.push_back(entry.name);
  }
  return ids;
}

uint64_t Spool::bytes_read() const {
  return offset_ - sizeof(SpoolHeader);
}

Result<> Spool::mark_read(uint64_t offset) {
  const SpoolHeader header{.read_up_to = offset};
  TRY(check(pwrite(file_.get(), &header, sizeof header, 0), "cannot write the gateway's spool"));
  if (offset < freed_ + kSpoolReadSize) return {};
  // Where the filesystem cannot punch holes, the space comes back at the end of the run.
  freed_ = offset;
  fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, kFirstFreedOffset,
            static_cast<off_t>(offset - kFirstFreedOffset));
  return {};
}

// Only as far as the file reaches now, or a busy gateway could keep the caller here.
Result<> Spool::read(const std::function<Result<>(const std::vector<ipc::Frame>&)>& take) {
  const auto end = static_cast<uint64_t>(TRY(file_status(file_.get())).st_size);
  if (end > offset_ + kLargestBacklog) return fail("it is far ahead of the journal");
  while (offset_ < end) {
    std::string bytes(std::min(kSpoolReadSize, end - offset_), '\0');
    const ssize_t count =
        pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset_));
    TRY(check(count, "cannot read the gateway's spool"));
    if (count == 0) break;
    frames_.add(std::string_view(bytes).substr(0, count));
    offset_ += count;
    std::vector<ipc::Frame> whole;
    while (auto frame = TRY(frames_.next())) whole.push_back(std::move(*frame));
    if (whole.empty()) continue;
    TRY(take(whole));
    TRY(mark_read(offset_ - frames_.unused_size()));
  }
  return {};
}

}  // namespace redoubt::journal
