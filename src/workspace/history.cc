#include "workspace/history.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/crypto.h"
#include "base/path.h"
#include "workspace/version.h"

namespace redoubt::workspace {
namespace {

using Status = ApplyRecord::Status;

constexpr int kUndoVersion = 2;
constexpr const char* kLastApplyName = "undo-last";
constexpr const char* kLockName = "apply.lock";
// Empty files, of which the last that is there counts.
constexpr std::pair<Status, const char*> kStatusMarks[] = {{Status::kApplied, "finished"},
                                                           {Status::kPartlyUndone, "partly-undone"},
                                                           {Status::kUndone, "undone"}};

std::string new_apply_id() {
  return to_hex(random_bytes(4));
}

}  // namespace

JsonObject ApplyRecord::header() const {
  JsonObject json;
  json.number("version", kUndoVersion).text("project", project).text("identity", project_identity);
  return json.text("sandbox_id", sandbox_id).text("sandbox", sandbox).text("live_run", live_run);
}

std::string identity_of(const std::string& directory) {
  struct statx status{};
  if (statx(AT_FDCWD, directory.c_str(), 0, STATX_INO | STATX_BTIME, &status) < 0) return {};
  // An inode's number is used again; with the time of its birth it is not.
  if ((status.stx_mask & STATX_BTIME) == 0) return {};
  return concat(status.stx_ino, " ", status.stx_btime.tv_sec, ".", status.stx_btime.tv_nsec);
}

Result<Directory> History::open(const std::string& id) const {
  return state_.subdirectory(join_path(kHistoryName, id));
}

Result<ApplyRecord> History::find(const std::string& id) const {
  const Directory entry = TRY(open(id));
  const Fd steps = TRY(entry.open_regular(kStepsName));
  std::string start(64 * kKiB, '\0');
  start.resize(TRY(read_some(steps.get(), start.data(), start.size())));
  const JsonValue header = JsonValue::parse(cut(start, '\n').before).value_or(JsonValue());
  TRY(or_fix(
      check_format_version(header["version"].number(), kUndoVersion, entry.path_of(kStepsName)),
      "the files that this apply replaced are beside it; once you need none of them, remove " +
          entry.path()));
  ApplyRecord record{.id = id,
                     .project = header["project"].text(),
                     .project_identity = header["identity"].text(),
                     .sandbox_id = header["sandbox_id"].text(),
                     .sandbox = header["sandbox"].text(),
                     .live_run = header["live_run"].text(),
                     .time_ns = nanoseconds(TRY(file_status(steps.get())).st_mtim)};
  for (const auto& [status, name] : kStatusMarks) {
    if (entry.has(name)) record.status = status;
  }
  return record;
}

History::Listing History::list() const {
  Listing listing;
  for (const std::string& id : DiskTree(state_).names_in(kHistoryName)) {
    auto record = find(id);
    if (record) {
      listing.records.push_back(std::move(*record));
    } else if (!record.error().is_not_found()) {
      listing.unreadable.push_back(record.error());
    }
  }
  std::ranges::sort(listing.records, std::greater(), &ApplyRecord::time_ns);
  return listing;
}

Result<Directory> History::make_directory() const {
  const bool is_first = !state_.has(kHistoryName);
  Directory all = TRY(state_.make_subdirectory(kHistoryName));
  if (is_first) TRY(state_.flush());
  return all;
}

Result<std::string> History::make_lock_file() const {
  TRY(state_.open_file(kLockName, O_RDWR | O_CREAT, 0600));
  return state_.path_of(kLockName);
}

Result<Directory> History::create(ApplyRecord& record) const {
  const Directory all = TRY(make_directory());
  while (record.id.empty() || all.has(record.id)) record.id = new_apply_id();
  Directory entry = TRY(all.make_subdirectory(record.id));
  const auto written = entry.replace_durably(kStepsName, record.header().str());
  if (!written) ignore_failure(all.remove(record.id));
  TRY(Result<>(written));
  TRY(all.flush());
  return entry;
}

Result<> History::set_status(const std::string& id, Status status) const {
  const Directory entry = TRY(open(id));
  for (const auto& [one, name] : kStatusMarks) {
    if (one == status && !entry.has(name)) TRY(entry.create(name, ""));
  }
  return entry.flush();
}

Result<> History::remove(const std::string& id) const {
  const std::string path = join_path(kHistoryName, id);
  // Without its log, what an interruption leaves is no entry.
  TRY(state_.remove(join_path(path, kStepsName)));
  return state_.remove(path);
}

std::string History::last_of(const Directory& store) {
  return store.link_target(kLastApplyName).value_or("");
}

Result<> History::set_last_of(const Directory& store, const std::string& id) {
  if (id.empty()) return store.remove(kLastApplyName);
  const std::string draft = concat(kLastApplyName, ".draft");
  TRY(store.remove(draft));
  TRY(store.make_link(draft, id));
  TRY(store.move(draft, store, kLastApplyName));
  return store.flush();
}

Result<> History::take_in_old_log(const Directory& store, ApplyRecord record) const {
  // The first was set aside by an apply that was then interrupted.
  for (const char* name : {"undo-previous", "undo"}) {
    const std::string steps = join_path(name, kStepsName);
    if (!store.has(steps)) continue;
    const std::string text = TRY(store.read(steps, SIZE_MAX));
    const JsonValue header = JsonValue::parse(cut(text, '\n').before).value_or(JsonValue());
    TRY(check_format_version(header["version"].number(), kUndoVersion, store.path_of(steps)));
    const timespec written = TRY(store.status(steps)).value_or(FileStatus{}).st_mtim;
    TRY(store.replace_durably(steps, concat(record.header().str(), "\n", cut(text, '\n').after)));
    TRY(check(utimensat(store.fd(), steps.c_str(), std::array{written, written}.data(),
                        AT_SYMLINK_NOFOLLOW),
              "cannot set the time of ", store.path_of(steps)));
    const Directory all = TRY(state_.make_subdirectory(kHistoryName));
    record.id = new_apply_id();
    TRY(set_last_of(store, record.id));
    TRY(store.move(name, all, record.id, RENAME_NOREPLACE));
  }
  return {};
}

// One byte of one file stands for each project, so that no lock file is left for any.
Result<Fd> History::lock_project(const std::string& project) const {
  Fd file = TRY(state_.open_file(kLockName, O_RDWR | O_CREAT, 0600));
  const uint64_t place = parse_unsigned(sha256_hex(project).substr(0, 12), 16).value_or(0);
  struct flock range{
      .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(place), .l_len = 1};
  TRY(check(TEMP_FAILURE_RETRY(fcntl(file.get(), F_OFD_SETLKW, &range)), "cannot lock ",
            state_.path_of(kLockName)));
  return file;
}

}  // namespace redoubt::workspace
