#include "gateway/supervisor_link.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace redoubt::gateway {

using namespace gateway_protocol;

constexpr int64_t kProbeIntervalMs = 100;

SupervisorLink::SupervisorLink(Scheduler& scheduler, Fd socket)
    : scheduler_(scheduler), socket_(scheduler, std::move(socket)), has_outgoing_(scheduler) {
  scheduler.start(send_all());
  scheduler.start(receive_all());
}

template <typename Reply, typename Question>
Task<Reply> SupervisorLink::ask(Question question, const Probe* has_gone, Fd* socket) {
  Waiter waiter{.answered = Event(scheduler_)};
  question.id = ++last_id_;
  waiters_[question.id] = &waiter;
  enqueue(ipc::encode(question));
  while (true) {
    const bool is_answered =
        co_await waiter.answered.wait(has_gone != nullptr ? kProbeIntervalMs : -1);
    if (is_answered) break;
    if (has_gone == nullptr || !(*has_gone)()) continue;
    enqueue(ipc::encode(ClientGone{question.id}));
    has_gone = nullptr;
  }
  Result<Reply> reply = ipc::decode<Reply>(waiter.reply);
  if (!reply) exit_with(reply.error());
  if (socket != nullptr) *socket = std::move(waiter.socket);
  co_return std::move(*reply);
}

Task<Approval> SupervisorLink::ask_approval(AskApproval question, const Probe& has_gone) {
  return ask<Approval>(std::move(question), &has_gone);
}

Task<ReadAnswer> SupervisorLink::ask_read(AskRead question) {
  return ask<ReadAnswer>(std::move(question));
}

Task<Access> SupervisorLink::ask_access(AskAccess question) {
  return ask<Access>(std::move(question));
}

Task<Connected> SupervisorLink::connect(uint64_t route) {
  Fd socket;
  const AskSocket question{.route = route};
  const SocketPassed reply = co_await ask<SocketPassed>(question, nullptr, &socket);
  if (!reply.error.empty()) co_return fail(reply.error);
  if (!socket) co_return fail_with_errno(EMFILE, "cannot connect");
  co_return std::make_unique<Connection>(scheduler_, std::move(socket));
}

void SupervisorLink::exit_with(const Error& error) {
  ignore_failure(write_all(socket_.fd(), outgoing_ + ipc::encode(ipc::Failed::from(error))));
  _exit(1);
}

void SupervisorLink::enqueue(const std::string& frame) {
  outgoing_ += frame;
  has_outgoing_.set();
}

// All that was queued in one turn of the scheduler goes in one write.
Task<> SupervisorLink::send_all() {
  while (true) {
    if (outgoing_.empty()) {
      co_await has_outgoing_.wait();
      continue;
    }
    const ssize_t sent = send(socket_.fd(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      outgoing_.erase(0, sent);
      continue;
    }
    // The supervisor has ended, which receive_all acts on.
    if (errno != EAGAIN) co_return;
    ignore_failure(co_await socket_.writable());
  }
}

// As recv. The kernel ends a read at a message with a descriptor, so there is one at most.
long SupervisorLink::receive(std::string& buffer) {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  iovec part{.iov_base = buffer.data(), .iov_len = buffer.size()};
  msghdr message{.msg_iov = &part,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  const long count = recvmsg(socket_.fd(), &message, MSG_CMSG_CLOEXEC);
  if (count <= 0) return count;
  int passed = -1;
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message))
    std::memcpy(&passed, CMSG_DATA(header), sizeof passed);
  if (passed >= 0 || (message.msg_flags & MSG_CTRUNC) != 0) passed_.emplace_back(passed);
  return count;
}

Result<> SupervisorLink::deliver(ipc::FrameBuffer& frames) {
  while (auto frame = TRY(frames.next())) {
    if (frame->type == ReplacePolicy::kType) {
      const ReplacePolicy order = TRY(ipc::decode<ReplacePolicy>(*frame));
      enqueue(ipc::encode(PolicyReplaced{TRY(handlers_.replace_policy(order))}));
      continue;
    }
    if (frame->type == Spooled::kType) {
      handlers_.spool_read(TRY(ipc::decode<Spooled>(*frame)).bytes);
      continue;
    }
    uint64_t id = 0;
    ipc::FieldReader(frame->payload)(id);
    const auto found = waiters_.extract(id);
    if (!found) return fail("received a reply that nobody asked for");
    Waiter& waiter = *found.mapped();
    if (frame->type == SocketPassed::kType &&
        TRY(ipc::decode<SocketPassed>(*frame)).error.empty()) {
      if (passed_.empty()) return fail("received no socket");
      waiter.socket = std::move(passed_.front());
      passed_.pop_front();
    }
    waiter.reply = std::move(*frame);
    waiter.answered.set();
  }
  return {};
}

Task<> SupervisorLink::receive_all() {
  ipc::FrameBuffer frames;
  std::string buffer(16384, '\0');
  while (true) {
    ignore_failure(co_await socket_.readable());
    const long count = receive(buffer);
    if (count < 0 && errno == EAGAIN) {
      socket_.note_drained();
      continue;
    }
    if (count <= 0) break;
    frames.add(std::string_view(buffer).substr(0, count));
    if (const Result<> delivered = deliver(frames); !delivered) exit_with(delivered.error());
  }
  handlers_.before_exit();
  _exit(0);
}

}  // namespace redoubt::gateway
