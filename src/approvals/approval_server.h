#pragma once

#include "approvals/approvals.h"
#include "base/directory.h"
#include "ipc/channel.h"

// A socket in a sandbox's directory, through which the user's other processes answer its questions.
namespace redoubt::approvals {

class ApprovalServer {
 public:
  // The socket is made with the first question. By itself it does not count as an asker.
  ApprovalServer(EventLoop& loop, Approvals& approvals, const Directory& sandbox);
  ApprovalServer(const ApprovalServer&) = delete;
  ApprovalServer& operator=(const ApprovalServer&) = delete;
  ~ApprovalServer();

 private:
  void open();
  void note_questions();
  void accept_client();
  Result<> serve(ipc::Channel& client);

  EventLoop& loop_;
  Approvals& approvals_;
  const Directory& sandbox_;
  Fd listener_;
  Strings noted_ids_;
  std::map<int, ipc::Channel> clients_;
};

// None where the sandbox is not running.
Result<std::vector<OpenQuestion>> questions_at(const Directory& sandbox);
// From the file in which the server notes them, without their previews. It needs no reply from the
// supervisor, which may be suspended. One that was killed leaves the file behind.
std::vector<OpenQuestion> questions_noted_at(const Directory& sandbox);
Result<> answer_at(const Directory& sandbox, const std::string& id, const Answer& answer);
Result<> deny_all_at(const Directory& sandbox, const std::string& by);

}  // namespace redoubt::approvals
