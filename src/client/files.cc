#include "client/files.h"

#include <array>

#include "base/path.h"
#include "client/command_pump.h"

namespace redoubt::client {
namespace {

using init_protocol::JobKind;

// The agent can stop the process that does the work.
constexpr uint64_t kTimeoutMs = 120'000;
constexpr size_t kMostLeftOut = 100;

Result<Execution> start_file_job(const LiveSandbox& sandbox, JobKind kind, Strings words,
                                 uint64_t length = UINT64_MAX, uint64_t offset = 0) {
  if (words[0].empty() || contains(words[0], '\0'))
    return fail_input("a path cannot be empty, or have a NUL in it");
  const bool is_copy = kind == JobKind::kPack || kind == JobKind::kUnpack;
  return Execution::start(TRY(sandbox.connect()),
                          {.request = {.command = std::move(words),
                                       .timeout_ms = is_copy ? 0 : kTimeoutMs,
                                       .streams = {.errors_join_output = true}},
                           .kind = kind,
                           .offset = offset,
                           .length = length});
}

// Where the stream just ends, the job's outcome has the reason.
template <typename T>
Result<T> explained(Execution& job, Result<T> result) {
  if (result || result.error().errno_value != EPIPE) return result;
  job.kill();
  const ExecOutcome outcome = TRY(pump_to_end(job, {}));
  return outcome.message.empty() ? result : Failure(outcome.cause());
}

Result<std::vector<ipc::FileHead>> receive_heads(Execution& job, size_t most) {
  job.streams().input.close();
  ipc::FileStreamReader reader(job.streams().output.get());
  std::vector<ipc::FileHead> heads;
  while (auto head = TRY(explained(job, reader.next_file()))) {
    if (heads.size() == most) return fail("the sandbox has listed more than was asked for");
    heads.push_back(std::move(*head));
  }
  return heads;
}

// "dir/." stands for what is in the directory.
std::string name_of_copy(const std::string& path) {
  const Strings parts = split(path, '/');
  return parts.empty() || parts.back() == "." || parts.back() == ".." ? "" : parts.back();
}

// Such an error can be the sandbox's own words, so few kinds are believed.
template <typename T>
Result<T> from_inside(Result<T> result) {
  constexpr std::array kBelieved = {ErrorKind::kNotFound, ErrorKind::kNotRunning,
                                    ErrorKind::kTooMany};
  if (!result && !contains(kBelieved, result.error().kind))
    result.error().kind = ErrorKind::kFailedInside;
  return result;
}

Result<FileContent> run_read_job(const LiveSandbox& sandbox, const std::string& path,
                                 uint64_t length, uint64_t offset) {
  Execution job = TRY(start_file_job(sandbox, JobKind::kReadFile, {path}, length, offset));
  ipc::FileStreamReader reader(job.streams().output.get());
  FileContent content{.size =
                          TRY(explained(job, reader.next_file())).value_or(ipc::FileHead()).size};
  TRY(explained(job, reader.take_data([&](std::string_view bytes) -> Result<> {
    if (bytes.size() > length - content.bytes.size())
      return fail("the sandbox has sent more than was asked for");
    content.bytes += bytes;
    return {};
  })));
  return content;
}

// If the job stops reading, its answer says why.
Result<> run_write_job(const LiveSandbox& sandbox, const std::string& path, std::string_view bytes,
                       mode_t mode) {
  Execution job = TRY(start_file_job(sandbox, JobKind::kWriteFile, {path}));
  const int stream = job.streams().input.get();
  auto sent = write_all(stream, ipc::encode(ipc::FileHead{.mode = mode & 0777}));
  for (size_t at = 0; sent && at < bytes.size(); at += ipc::kFileChunkSize)
    sent = write_all(
        stream, ipc::encode(ipc::FileData{std::string(bytes.substr(at, ipc::kFileChunkSize))}));
  ignore_failure(write_all(stream, ipc::encode(ipc::FilesDone{})));
  TRY(receive_heads(job, 0));
  return {};
}

Result<DirectoryListing> run_list_job(const LiveSandbox& sandbox, const std::string& path,
                                      size_t most) {
  // One more shows whether there are more.
  Execution job = TRY(start_file_job(sandbox, JobKind::kList, {path}, most + 1));
  DirectoryListing listing;
  listing.entries = TRY(receive_heads(job, most + 1));
  listing.is_truncated = listing.entries.size() > most;
  if (listing.is_truncated) listing.entries.pop_back();
  return listing;
}

}  // namespace

Result<FileContent> read_inside(const LiveSandbox& sandbox, const std::string& path,
                                uint64_t length, uint64_t offset) {
  return from_inside(run_read_job(sandbox, path, length, offset));
}

Result<> write_inside(const LiveSandbox& sandbox, const std::string& path, std::string_view bytes,
                      mode_t mode) {
  return from_inside(run_write_job(sandbox, path, bytes, mode));
}

Result<DirectoryListing> list_inside(const LiveSandbox& sandbox, const std::string& path,
                                     size_t most) {
  return from_inside(run_list_job(sandbox, path.empty() ? "." : path, most));
}

Result<Strings> copy_in(const LiveSandbox& sandbox, const std::string& from,
                        const std::string& to) {
  Execution job = TRY(start_file_job(sandbox, JobKind::kUnpack, {to, name_of_copy(from)}));
  const int stream = job.streams().input.get();
  if (const auto packed = ipc::pack_tree(from, stream);
      !packed && packed.error().errno_value != EPIPE) {
    // So that the job can take its draft away.
    ignore_failure(write_all(stream, ipc::encode(ipc::Failed::from(packed.error()))));
    ignore_failure(receive_heads(job, 0));
    return Failure(packed.error());
  }
  Strings left_out;
  for (ipc::FileHead& head : TRY(receive_heads(job, kMostLeftOut)))
    left_out.push_back(std::move(head.path));
  return left_out;
}

Result<Strings> copy_out(const LiveSandbox& sandbox, const std::string& from,
                         const std::string& to) {
  Execution job = TRY(start_file_job(sandbox, JobKind::kPack, {from}));
  return explained(job, ipc::unpack_tree(job.streams().output.get(), to, name_of_copy(from),
                                         ipc::LinkRule::kWithinTree));
}

}  // namespace redoubt::client
