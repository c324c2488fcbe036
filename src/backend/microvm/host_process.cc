#include "backend/microvm/host_process.h"

#include <unistd.h>

#include <algorithm>
#include <array>

namespace redoubt::backend {
namespace {

constexpr size_t kKeptOutput = 16 * kKiB;
constexpr size_t kLongestLine = 400;

}  // namespace

Result<> HostProcess::launch(LaunchPlan plan) {
  plan.streams = {.errors_join_output = true, .input_is_socket = true};
  container_ = TRY(Container::launch(std::move(plan)));
  return {};
}

Result<Fd> HostProcess::confine(std::vector<Mount> mounts) {
  TRY(container_->confine(std::move(mounts)));
  StreamEnds ends = container_->take_streams();
  output_ = std::move(ends.output);
  TRY(set_nonblocking(output_.get()));
  return std::move(ends.input);
}

Result<> HostProcess::start(Strings command, EventLoop& loop, std::function<bool()> may_exec,
                            std::function<void()> on_ended) {
  loop.watch(output_.get(), [this, &loop] {
    if (!read_output()) loop.forget(output_.get());
  });
  const auto end = [this, name = command.at(0),
                    on_ended = std::move(on_ended)](const Result<init_protocol::Exited>& outcome) {
    if (outcome && outcome->exec_error != 0)
      tail_ = fail_with_errno(outcome->exec_error, "cannot run " + name).value().message;
    has_ended_ = true;
    on_ended();
  };
  return container_->start(
      {.command = std::move(command), .directory = "/"}, loop,
      {.on_exec = [may_exec = std::move(may_exec)](const ExecRecord&) { return may_exec(); },
       .on_stopped = [](int /*signal*/) {},
       .on_ended = end});
}

bool HostProcess::read_output() {
  std::array<char, 64 * kKiB> buffer;
  const ssize_t count = read(output_.get(), buffer.data(), buffer.size());
  if (count <= 0) return count < 0 && errno == EAGAIN;
  tail_.append(buffer.data(), count);
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kKeptOutput));
  return true;
}

// A kernel follows the cause of its panic with pages of detail, so prefer the "Kernel panic" line.
std::string HostProcess::last_words() {
  read_output();
  Strings lines = split(replace_all(tail_, "\r", ""), '\n');
  std::erase_if(lines, [](const std::string& line) { return has_text(line, "reboot: "); });
  if (lines.empty()) return {};
  const auto panic =
      std::ranges::find_if(lines, [](const auto& line) { return has_text(line, "Kernel panic"); });
  return (panic == lines.end() ? lines.back() : *panic).substr(0, kLongestLine);
}

}  // namespace redoubt::backend
