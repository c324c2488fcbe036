#include "frontends/mcp/rpc/client_link.h"

#include <unistd.h>

#include "frontends/mcp/rpc/message.h"
#include "frontends/mcp/worker/main.h"

namespace redoubt::mcp {
namespace {

// Written anew, a byte of a message can become an escape of six.
constexpr size_t kMaxSizeToClient = 8 * kMaxMessageSize;

}  // namespace

Result<> ClientLink::start(const worker_protocol::Start& start, std::vector<int> descriptors,
                           Handler handler) {
  handler_ = std::move(handler);
  descriptors.insert(descriptors.begin(), STDIN_FILENO);
  worker_.emplace(TRY(confine::Worker::start(
      {.role = kWorkerRole, .name = "the MCP worker", .descriptors = descriptors})));
  loop_.watch(worker().fd(), [this] {
    if (const Result<> taken = take_frames(); !taken) fail_worker(taken.error());
  });
  // With no events asked for, only a hang-up is told.
  loop_.watch(STDOUT_FILENO, [this] { has_gone_ = true; }, 0);
  return worker().send(start);
}

Result<> ClientLink::take_frames() {
  for (const ipc::Frame& frame : TRY(worker().receive_ready())) {
    if (frame.type == ipc::Failed::kType)
      return Failure(TRY(ipc::decode<ipc::Failed>(frame)).error());
    if (frame.type == worker_protocol::Done::kType) {
      is_worker_done_ = true;
      end_worker();
      return {};
    }
    if (frame.type != worker_protocol::ToClient::kType) {
      TRY(handler_(frame));
      continue;
    }
    const auto part = TRY(ipc::decode<worker_protocol::ToClient>(frame));
    pieces_ += part.piece;
    if (pieces_.size() > kMaxSizeToClient) return fail("the MCP worker wrote too long a message");
    if (part.is_last) send(std::exchange(pieces_, {}));
  }
  return {};
}

void ClientLink::send(std::string_view message) {
  if (!has_gone_) has_gone_ = !write_all(STDOUT_FILENO, concat(message, "\n"));
}

void ClientLink::end_worker() {
  loop_.forget(worker().fd());
  worker_.reset();
}

void ClientLink::fail_worker(Error error) {
  if (!worker_) return;
  failure_ = worker_->explain(std::move(error));
  end_worker();
}

Result<> ClientLink::report_failure(Strings open_ids) {
  if (!failure_) return {};
  if (open_ids.empty()) open_ids = {"null"};
  for (const std::string& id : open_ids)
    send(error_message(id, ErrorCode::kInternal, "redoubt cannot go on: " + failure_->message));
  return Failure(*failure_);
}

}  // namespace redoubt::mcp
