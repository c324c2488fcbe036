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
  void accept_client();
  Result<> serve(ipc::Channel& client);

  EventLoop& loop_;
  Approvals& approvals_;
  const Directory& sandbox_;
  Fd listener_;
  std::map<int, ipc::Channel> clients_;
};

// None where the sandbox is not running.
Result<std::vector<OpenQuestion>> questions_at(const Directory& sandbox);
Result<> answer_at(const Directory& sandbox, const std::string& id, const Answer& answer);
Result<> deny_all_at(const Directory& sandbox, const std::string& by);

}  // namespace redoubt::approvals
