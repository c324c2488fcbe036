#pragma once

#include "approvals/question_source.h"
#include "base/event_loop.h"
#include "client/live_sandbox.h"

namespace redoubt::client {

// A sandbox's open questions, for a terminal that another process has attached to it.
class RemoteQuestions final : public approvals::QuestionSource {
 public:
  // Null where the sandbox's questions do not go to a terminal.
  static std::unique_ptr<RemoteQuestions> attend(const LiveSandbox& sandbox, EventLoop& loop);
  ~RemoteQuestions() override { loop_.forget(supervisor_.fd()); }

  void add_asker(std::function<void()> on_change) override { on_change_ = std::move(on_change); }
  std::vector<approvals::OpenQuestion> open_questions() const override { return open_; }
  Result<> answer(const std::string& id, const approvals::Answer& answer) override;
  void deny_all(const std::string& by) override;

 private:
  RemoteQuestions(EventLoop& loop, Directory sandbox, ipc::Channel supervisor)
      : loop_(loop), sandbox_(std::move(sandbox)), supervisor_(std::move(supervisor)) {}
  void take_change();
  void fetch();

  EventLoop& loop_;
  Directory sandbox_;
  ipc::Channel supervisor_;
  std::function<void()> on_change_;
  std::vector<approvals::OpenQuestion> open_;
};

}  // namespace redoubt::client
