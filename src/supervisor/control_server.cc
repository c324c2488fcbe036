#include "supervisor/control_server.h"

#include <sys/socket.h>

namespace redoubt::supervisor {
namespace {

using namespace control_protocol;

constexpr int64_t kAcceptPauseMs = 100;

template <typename Message>
Result<Message> decode_opening(const ipc::Frame& frame) {
  // The version comes first, and another release's message may differ in all the rest.
  int version = 0;
  ipc::FieldReader(frame.payload)(version);
  if (version == kControlVersion) {
    if (Result<Message> message = ipc::decode<Message>(frame)) return message;
  }
  return fail("the sandbox is run by another release of redoubt",
              "use that one, or let the run end");
}

}  // namespace

ControlServer::ControlServer(Fd listener, Parts parts)
    : listener_(std::move(listener)), parts_(std::move(parts)) {
  watch_listener();
  if (parts_.approvals != nullptr) parts_.approvals->add_observer([this] { tell_attendants(); });
}

ControlServer::~ControlServer() {
  for (auto& [fd, client] : clients_) {
    if (client.opening == Stop::kType && parts_.detached != nullptr)
      parts_.detached->waiting_for_end.push_back(std::move(client.channel));
  }
}

void ControlServer::watch_listener() {
  parts_.loop.watch(listener_.get(), [this] { accept_client(); });
}

void ControlServer::accept_client() {
  Fd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!socket) {
    // accept has failed, most likely with EMFILE. Pause, or the loop would spin.
    parts_.loop.forget(listener_.get());
    parts_.loop.after(kAcceptPauseMs, [this] { watch_listener(); });
    return;
  }
  const int fd = socket.get();
  clients_[fd].channel = ipc::Channel(std::move(socket));
  parts_.loop.watch(fd, [this, fd] {
    Client& client = clients_.at(fd);
    if (const auto served = serve(client); !served) {
      ignore_failure(client.channel.send(ipc::Failed::from(served.error())));
      drop(fd);
    }
  });
}

Result<> ControlServer::serve(Client& client) {
  for (const ipc::Frame& frame : TRY(client.channel.receive_ready()))
    TRY(client.opening == 0 ? open(client, frame) : go_on(client, frame));
  return {};
}

Result<> ControlServer::open(Client& client, const ipc::Frame& frame) {
  if (frame.type == Freeze::kType) {
    TRY(decode_opening<Freeze>(frame));
    client.opening = frame.type;
    const bool is_frozen = parts_.freezer.freeze() && !parts_.freezer.is_retired();
    return client.channel.send(
        Frozen{}, is_frozen ? std::vector{parts_.backend.root().fd()} : std::vector<int>());
  }
  if (frame.type == StartFork::kType)
    return start_fork(client, TRY(decode_opening<StartFork>(frame)).name);
  if (frame.type == Stop::kType) {
    TRY(decode_opening<Stop>(frame));
    parts_.stop({.message = "the sandbox was stopped"});
  } else if (frame.type == Update::kType) {
    if (parts_.jobs.is_closed())
      return Failure({.message = "the sandbox is ending", .kind = ErrorKind::kNotRunning});
    parts_.jobs.note_use();
    TRY(client.channel.send(TRY(parts_.updater.update(TRY(decode_opening<Update>(frame))))));
  } else if (frame.type == Attend::kType) {
    TRY(decode_opening<Attend>(frame));
    TRY(attend(client));
  } else if (frame.type == Judge::kType) {
    TRY(parts_.tools.judge(TRY(decode_opening<Judge>(frame)), client.channel));
  } else if (frame.type == UseTerminal::kType) {
    TRY(parts_.terminals.serve(TRY(decode_opening<UseTerminal>(frame)), client.channel));
  } else if (frame.type == Tie::kType) {
    TRY(client.channel.send(TRY(decode_opening<Tie>(frame))));
  } else {
    client.job = TRY(parts_.jobs.start(TRY(decode_opening<Execute>(frame)), client.channel));
  }
  client.opening = frame.type;
  return {};
}

Result<> ControlServer::go_on(Client& client, const ipc::Frame& frame) const {
  if (client.opening == Execute::kType) return parts_.jobs.obey(client.job, frame);
  if (client.opening != Freeze::kType) return fail("received an unexpected message");
  const Refresh request = TRY(ipc::decode<Refresh>(frame));
  parts_.backend.await_fresh_view();
  return client.channel.send(request);
}

// Started from here, so that the fork inherits this supervisor's environment, and so its secrets.
Result<> ControlServer::start_fork(Client& client, const std::string& name) const {
  if (parts_.detached == nullptr) return client.channel.send(Started{});
  parts_.jobs.note_use();
  const ipc::Channel forked = TRY(parts_.detached->start_fork(name, parts_.updater.edits()));
  return client.channel.send(Started{}, {forked.fd()});
}

Result<> ControlServer::attend(Client& client) const {
  if (parts_.approvals == nullptr) return fail("its questions do not go to a terminal");
  TRY(client.channel.send(Attend{}));
  parts_.approvals->note_asker(true);
  return {};
}

// Without waiting: a client may be suspended, and one notice that it has not read is enough.
void ControlServer::tell_attendants() {
  for (auto& [fd, client] : clients_) {
    if (client.opening == Attend::kType && wait_for(fd, POLLOUT, 0))
      ignore_failure(client.channel.send(Attend{}));
  }
}

void ControlServer::drop(int fd) {
  parts_.loop.forget(fd);
  Client& client = clients_.at(fd);
  if (client.opening == Freeze::kType) parts_.freezer.release();
  if (client.opening == Execute::kType) parts_.jobs.release(client.job);
  if (client.opening == Attend::kType) parts_.approvals->note_asker(false);
  parts_.tools.release(client.channel);
  if (client.opening == Tie::kType)
    parts_.stop({.message = "the sandbox was stopped: the program that used it has ended"});
  clients_.erase(fd);
}

}  // namespace redoubt::supervisor
