#include "approvals/approval_server.h"

#include <sys/socket.h>

#include "base/report.h"
#include "ipc/unix_socket.h"

namespace redoubt::approvals {
namespace {

constexpr const char* kSocketName = "approvals";
constexpr const char* kNotesName = "questions";
constexpr int kApprovalServerVersion = 2;
constexpr int kTimeoutMs = 5000;
constexpr int kSuspensionCheckMs = 50;

// Without an id, it only asks for the questions.
struct Request {
  static constexpr uint8_t kType = 1;
  int version = kApprovalServerVersion;
  std::string id;
  Answer answer;
  static void fields(auto& self, auto& visit) { visit(self.version, self.id, self.answer); }
};

struct Questions {
  static constexpr uint8_t kType = 2;
  std::vector<OpenQuestion> open;
  static void fields(auto& self, auto& visit) { visit(self.open); }
};

struct DenyAll {
  static constexpr uint8_t kType = 3;
  std::string by;
  static void fields(auto& self, auto& visit) { visit(self.by); }
};

Result<Questions> exchange(const Directory& sandbox, const auto& request) {
  Fd socket = TRY(ipc::connect_in(sandbox, kSocketName));
  if (!socket) return Failure({.message = "the sandbox has ended", .errno_value = EPIPE});
  ipc::Channel approval_server(std::move(socket));
  TRY(approval_server.send(request));
  for (int ms = 0; !wait_for(approval_server.fd(), POLLIN, kSuspensionCheckMs);
       ms += kSuspensionCheckMs) {
    if (ms >= kTimeoutMs || ipc::is_peer_stopped(approval_server.fd()))
      return fail("its supervisor does not answer", "if it is suspended, resume it with fg");
  }
  return approval_server.receive<Questions>();
}

}  // namespace

ApprovalServer::ApprovalServer(EventLoop& loop, Approvals& approvals, const Directory& sandbox)
    : loop_(loop), approvals_(approvals), sandbox_(sandbox) {
  ignore_failure(sandbox_.remove(kNotesName));
  approvals.add_observer([this] {
    open();
    note_questions();
  });
}

ApprovalServer::~ApprovalServer() {
  for (const auto& [fd, client] : clients_) loop_.forget(fd);
  if (listener_) loop_.forget(listener_.get());
  if (!noted_ids_.empty()) ignore_failure(sandbox_.remove(kNotesName));
}

void ApprovalServer::open() {
  if (listener_) return;
  auto listener = ipc::listen_in(sandbox_, kSocketName);
  if (!listener) {
    say(listener.error());
    return;
  }
  listener_ = std::move(*listener);
  loop_.watch(listener_.get(), [this] { accept_client(); });
}

void ApprovalServer::note_questions() {
  Questions noted{approvals_.open_questions()};
  Strings ids;
  for (OpenQuestion& question : noted.open) {
    ids.push_back(question.id);
    // A body or a tool's arguments would be stored nowhere else.
    question.preview.clear();
    question.preview_title.clear();
    question.request = "{}";
  }
  if (ids == noted_ids_) return;
  noted_ids_ = std::move(ids);
  ipc::FieldWriter writer;
  writer(noted);
  if (noted.open.empty() || !sandbox_.replace(kNotesName, writer.bytes()))
    ignore_failure(sandbox_.remove(kNotesName));
}

void ApprovalServer::accept_client() {
  Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  const timeval timeout{.tv_sec = 1};
  if (!socket || setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) < 0)
    return;
  const int fd = socket.get();
  clients_[fd] = ipc::Channel(std::move(socket));
  loop_.watch(fd, [this, fd] {
    const Result<> served = serve(clients_.at(fd));
    if (served) return;
    ignore_failure(clients_.at(fd).send(ipc::Failed::from(served.error())));
    loop_.forget(fd);
    clients_.erase(fd);
  });
}

Result<> ApprovalServer::serve(ipc::Channel& client) {
  for (const ipc::Frame& frame : TRY(client.receive_ready())) {
    // A client that has given up has told its user that the answer was not taken.
    if (wait_for(client.fd(), POLLRDHUP, 0)) return fail("the client has gone");
    if (const auto denial = ipc::decode<DenyAll>(frame)) {
      approvals_.deny_all(denial->by);
      TRY(client.send(Questions{}));
      continue;
    }
    const auto request = ipc::decode<Request>(frame);
    if (!request || request->version != kApprovalServerVersion)
      return fail("the sandbox is run by another release of redoubt", "answer with that one");
    if (request->answer.by == Approvals::kByCommand)
      return fail("only the policy's approval command may answer under that name");
    if (!request->id.empty()) TRY(approvals_.answer(request->id, request->answer));
    note_questions();
    TRY(client.send(Questions{approvals_.open_questions()}));
  }
  return {};
}

Result<std::vector<OpenQuestion>> questions_at(const Directory& sandbox) {
  auto questions = exchange(sandbox, Request());
  const bool has_ended = !questions && (questions.error().is_hang_up());
  if (has_ended) return std::vector<OpenQuestion>();
  return TRY(std::move(questions)).open;
}

std::vector<OpenQuestion> questions_noted_at(const Directory& sandbox) {
  const ipc::Frame frame{Questions::kType, sandbox.read(kNotesName).value_or("")};
  return ipc::decode<Questions>(frame).value_or(Questions()).open;
}

Result<> answer_at(const Directory& sandbox, const std::string& id, const Answer& answer) {
  TRY(exchange(sandbox, Request{.id = id, .answer = answer}));
  return {};
}

Result<> deny_all_at(const Directory& sandbox, const std::string& by) {
  TRY(exchange(sandbox, DenyAll{by}));
  return {};
}

}  // namespace redoubt::approvals
