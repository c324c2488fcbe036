#include "workspace/worker/parent.h"

#include <unistd.h>

namespace redoubt::workspace {

Result<Strings> Parent::receive_answer() {
  const ipc::Frame frame = TRY(channel_.receive_frame());
  if (frame.type == ipc::Failed::kType)
    return Failure(TRY(ipc::decode<ipc::Failed>(frame)).error());
  return TRY(ipc::decode<protocol::Answer>(frame)).value;
}

Result<std::string> Parent::run_git(const GitCall& call, int input) {
  Strings output =
      TRY(ask(protocol::RunGit{call}, input < 0 ? std::vector<int>() : std::vector{input}));
  return std::move(output.at(0));
}

Strings Parent::look_up(Fact fact, const std::string& subject) {
  auto words = ask(protocol::LookUp{{fact, subject}});
  // To go on without the answer could leave a file unheld.
  if (!words) _exit(1);
  return std::move(*words);
}

Result<> Parent::write(std::string_view text) {
  constexpr size_t kPiece = 64 * kKiB;
  for (; !text.empty(); text.remove_prefix(std::min(text.size(), kPiece))) {
    unsent_ += text.substr(0, kPiece);
    if (unsent_.size() >= kPiece) TRY(flush());
  }
  return {};
}

Result<> Parent::flush() {
  return unsent_.empty() ? Result<>() : channel_.send(protocol::Output{std::exchange(unsent_, {})});
}

}  // namespace redoubt::workspace
