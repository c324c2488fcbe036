#include "journal/writer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <sodium/core.h>

#include "base/clock.h"
#include "base/path.h"
#include "journal/head.h"

namespace redoubt::journal {
namespace {

// The offset just past the last line feed before `end`, or 0.
Result<off_t> line_start(int fd, off_t end) {
  std::string block(16 * kKiB, '\0');
  while (end > 0) {
    const off_t length = std::min<off_t>(end, static_cast<off_t>(block.size()));
    end -= length;
    TRY(check(pread(fd, block.data(), length, end), "cannot read"));
    const size_t feed = block.rfind('\n', length - 1);
    if (feed != std::string::npos) return end + static_cast<off_t>(feed) + 1;
  }
  return 0;
}

// The whole line that ends at `end`, which moves to its start.
Result<std::string> take_last_line(int fd, off_t& end) {
  const off_t start = TRY(line_start(fd, end - 1));
  std::string line(std::min<size_t>(end - 1 - start, kMaxRecordSize), '\0');
  TRY(check(pread(fd, line.data(), line.size(), start), "cannot read"));
  end = start;
  return line;
}

// The first journals had neither seals nor heads.
Result<bool> should_have_head(int fd, off_t end) {
  while (end > 0) {
    const std::string line = TRY(take_last_line(fd, end));
    if (envelope_of(line).value_or(Envelope()).type != "checkpoint") return has_seal(line);
  }
  return false;
}

Result<Fd> open_or_create(const Directory& state, const std::string& path, int flags) {
  auto file = state.open_file(path, flags | O_CREAT, 0600);
  if (file || !file.error().is_not_found()) return file;
  TRY(state.make_subdirectory(parent_path(path)));
  return state.open_file(path, flags | O_CREAT, 0600);
}

}  // namespace

Result<JournalWriter> JournalWriter::open(const Directory& state, const std::string& id) {
  JournalWriter writer;
  writer.key_ = TRY(SigningKey::load_or_create(state));
  writer.file_ = TRY(open_or_create(state, journal_path(id), O_RDWR | O_APPEND));
  writer.head_file_ = TRY(open_or_create(state, head_path(id), O_RDWR));
  writer.id_ = id;
  writer.path_ = state.path_of(journal_path(id));
  return writer;
}

Result<> JournalWriter::catch_up() {
  const off_t size = TRY(file_status(file_.get())).st_size;
  if (size == size_) return {};
  // A partial line is a torn write from a crash. Its action never happened, so it is dropped.
  size_ = TRY(line_start(file_.get(), size));
  auto joined = size_ == size ? Result<>()
                              : check(ftruncate(file_.get(), size_), "cannot drop a torn record");
  if (joined) joined = join_chain();
  if (!joined) size_ = -1;
  return joined;
}

// Finds where to continue the chain, without hiding any tampering since the last writer.
Result<> JournalWriter::join_chain() {
  head_ = {};
  if (off_t end = size_; end > 0) {
    const std::string line = TRY(take_last_line(file_.get(), end));
    head_.seq = envelope_of(line).value_or(Envelope()).seq;
    if (head_.seq < 1) return fail("its last record is damaged", "start a new sandbox");
    head_.advance(line);
  }
  const auto kept = read_head(head_file_.get(), id_, key_);
  if (!kept && kept.error().kind != ErrorKind::kMalformed) return Failure(kept.error());
  if (kept && *kept) {
    // Continue from the stored head and not from the last line, so that truncation leaves a gap in
    // the sequence numbers.
    if ((*kept)->seq >= head_.seq) head_ = **kept;
    return {};
  }
  if (!kept) TRY(check(ftruncate(head_file_.get(), 0), "cannot replace its head"));
  if (!kept || TRY(should_have_head(file_.get(), size_)))
    return write_records(std::array{Entry{.type = "journal.head_lost"}});
  return write_head(head_file_.get(), head_, id_, key_);
}

Result<> JournalWriter::write_records(std::span<const Entry> entries) {
  // sodium_init picks the processor's vector code for the seals. Its probing would slow each start.
  constexpr size_t kBusyBatch = 16;
  if (entries.size() >= kBusyBatch) ignore_failure(sodium_init());
  const std::string time = format_time(wall_clock_ns());
  ChainHead next = head_;
  std::string lines;
  for (const auto& [type, fields] : entries) {
    const std::string line = type.empty()
                                 ? format_checkpoint(next, time, id_, key_)
                                 : sealed(format_record(next, time, type, fields), id_, key_);
    if (line.size() >= kMaxRecordSize) return fail("a record is too large");
    next.advance(line);
    lines.append(line).push_back('\n');
  }
  auto written = write_all(file_.get(), lines);
  if (written) written = write_head(head_file_.get(), next, id_, key_);
  if (!written) {
    ignore_failure(ftruncate(file_.get(), size_));
    return written;
  }
  head_ = std::move(next);
  size_ += static_cast<off_t>(lines.size());
  bytes_written_ += lines.size();
  return {};
}

Result<> JournalWriter::append(std::string_view type, const JsonObject& fields) {
  return append(std::array{Entry{std::string(type), fields}});
}

Result<> JournalWriter::append(std::span<const Entry> entries) {
  auto written = check(TEMP_FAILURE_RETRY(flock(file_.get(), LOCK_EX)), "cannot lock");
  if (written) written = catch_up();
  if (written) written = write_records(entries);
  flock(file_.get(), LOCK_UN);
  return written ? written : located(std::move(written), "the journal " + path_);
}

Result<> JournalWriter::checkpoint() {
  return append({}, {});
}

uint64_t JournalWriter::free_space() const {
  struct statvfs usage{};
  const bool is_known = fstatvfs(file_.get(), &usage) == 0 && usage.f_blocks > 0;
  return is_known ? usage.f_bavail * usage.f_frsize : UINT64_MAX;
}

}  // namespace redoubt::journal
