#include "client/remote_questions.h"

#include "approvals/approval_server.h"
#include "control/control_socket.h"

namespace redoubt::client {

using control_protocol::Attend;

std::unique_ptr<RemoteQuestions> RemoteQuestions::attend(const LiveSandbox& sandbox,
                                                         EventLoop& loop) {
  auto directory = sandbox.directory();
  auto supervisor = sandbox.connect();
  if (!directory || !supervisor || !supervisor->send(Attend{}) ||
      !control::await_answer(supervisor->fd()) || !supervisor->receive<Attend>())
    return nullptr;
  std::unique_ptr<RemoteQuestions> questions(
      new RemoteQuestions(loop, std::move(*directory), std::move(*supervisor)));
  RemoteQuestions* self = questions.get();
  loop.watch(self->supervisor_.fd(), [self] {
    if (!self->supervisor_.receive_ready()) self->loop_.forget(self->supervisor_.fd());
    self->take_change();
  });
  loop.after(0, [self] { self->take_change(); });
  return questions;
}

void RemoteQuestions::take_change() {
  fetch();
  if (on_change_) on_change_();
}

void RemoteQuestions::fetch() {
  // The questions of a supervisor that does not answer are still open.
  if (auto open = approvals::questions_at(sandbox_)) open_ = std::move(*open);
}

Result<> RemoteQuestions::answer(const std::string& id, const approvals::Answer& answer) {
  Result<> answered = approvals::answer_at(sandbox_, id, answer);
  fetch();
  return answered;
}

void RemoteQuestions::deny_all(const std::string& by) {
  ignore_failure(approvals::deny_all_at(sandbox_, by));
  fetch();
}

}  // namespace redoubt::client
