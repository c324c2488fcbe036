#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <memory>

#include "../unit/support/guest_side.h"
#include "../unit/support/temporary_directory.h"
#include "backend/microvm/guest_reports.h"
#include "net/sandbox_network.h"
#include "target.h"

// The host's side of a microVM's channel. No socket here has an address.
namespace redoubt {
namespace {

using namespace wire_protocol;

constexpr uint64_t kOutput =
    guest_agent_protocol::stream_of(0, guest_agent_protocol::Slot::kOutput);

// Whatever is asked, nothing outside the tree is read or changed.
class GuardedTree {
 public:
  GuardedTree() : root_(make_served_tree(top_).value()), before_(stamp()) {}
  GuardedTree(const GuardedTree&) = delete;
  GuardedTree& operator=(const GuardedTree&) = delete;
  ~GuardedTree() { require(stamp() == before_ && top_.read("canary") == kCanary); }

  std::vector<backend::FileServer> views() const { return backend::open_views(root_).value(); }

 private:
  std::string stamp() const {
    const FileStatus status = top_.status("canary").value().value_or(FileStatus{});
    return concat(status.st_mode, " ", status.st_nlink, " ", nanoseconds(status.st_mtim), " ",
                  top_.entries().value().size());
  }

  TemporaryDirectory top_{"/dev/shm"};
  Directory root_;
  std::string before_;
};

void hear_reports(std::string_view bytes) {
  int endings = 0;
  backend::GuestReports reports;
  reports.watch_sandbox(
      {.on_exec = [](const backend::ExecRecord& exec) { return exec.is_from_guest; },
       .on_stopped = [](int signal) { require(signal != SIGKILL); },
       .on_ended = [&](auto ended) { require(++endings == 1 && ended->status < 256); }});
  reports.watch_jobs({.on_stopped = [](const auto& stop) { require(stop.job == 1); },
                      .on_ended = [](const auto& ended) { require(ended.job == 1); }});
  reports.expect(0, {kOutput});
  reports.expect(1, {});
  ipc::FrameBuffer frames;
  frames.add(bytes);
  while (const auto frame = frames.next().value_or(std::nullopt)) {
    if (!reports.take(*frame)) return;
  }
}

// The input is all that a guest sends, through the relay and on to the supervisor.
void channel(std::string_view input) {
  ignore_failure(signal(SIGPIPE, SIG_IGN));
  const GuardedTree tree;
  FdPair wire = make_socket_pair().value();
  FdPair partner = make_socket_pair().value();
  FdPair output = make_socket_pair().value();
  require(ipc::Channel(duplicate(partner.second.get()).value())
              .send(Attach{kOutput, StreamKind::kSink}, {output.first.get()})
              .has_value());
  require(write_all(wire.second.get(), input.substr(0, 64 * kKiB)).has_value());
  shutdown(wire.second.get(), SHUT_WR);
  std::vector<Fd> servers;
  const auto connect = [&](const net::IpAddress&, uint16_t port, int) -> Result<Fd> {
    if (port == 0 || servers.size() > 64) return fail("refused");
    FdPair ends = TRY(make_socket_pair());
    TRY(write_all(ends.second.get(), "greeting"));
    servers.push_back(port % 2 == 0 ? std::move(ends.second) : Fd());
    return std::move(ends.first);
  };
  auto relay = std::make_unique<backend::Relay>(
      std::move(wire.first),
      backend::Link(std::move(partner.first), backend::Link::Kind::kWithDescriptors), tree.views(),
      std::vector<uint16_t>(), connect);
  // The supervisor always has something to say, so that no turn waits.
  for (bool goes_on = true; goes_on;) {
    goes_on =
        write_all(partner.second.get(), ipc::encode(init_protocol::Resume{})) && relay->turn();
    std::array<char, 64 * kKiB> sent;
    for (ssize_t size = 0;
         (size = recv(wire.second.get(), sent.data(), sent.size(), MSG_DONTWAIT)) > 0;) {
      require(!has_text({sent.data(), static_cast<size_t>(size)}, kCanary) ||
              has_text(input, "9f3b"));
    }
  }
  relay.reset();
  std::string reports(128 * kKiB, '\0');
  reports.resize(read_some(partner.second.get(), reports.data(), reports.size()).value_or(0));
  hear_reports(reports);
}

// Requests for files without the three lengths around each, which few mutations would survive:
// a view, an operation, a node and a length, of a byte each, and then the arguments.
void files(std::string_view input) {
  const GuardedTree tree;
  std::vector<backend::FileServer> views = tree.views();
  const bool may_know_canary = has_text(input, "9f3b");
  while (input.size() >= 4) {
    const auto byte = [&](size_t at) { return static_cast<uint8_t>(input[at]); };
    const std::string_view arguments = input.substr(4, byte(3));
    const std::string reply =
        views[byte(0) % views.size()].answer(file_request(byte(1), byte(2), arguments)).value();
    require(reply.size() <= 2 * kMaxFileTransfer && (may_know_canary || !has_text(reply, kCanary)));
    input.remove_prefix(4 + arguments.size());
  }
}

std::string step(View view, uint8_t operation, uint8_t node, const std::string& arguments) {
  return backend::packed(std::array<uint8_t, 4>{static_cast<uint8_t>(view), operation, node,
                                                static_cast<uint8_t>(arguments.size())}) +
         arguments;
}

Strings file_seeds() {
  Strings seeds;
  const std::string part = backend::packed(fuse_read_in{.fh = 1, .size = 999});
  for (const View view : {View::kFixed, View::kChanging, View::kLayer}) {
    for (const char* name : {"file", "out", "up", "proc", "directory", "upper"}) {
      const std::pair<uint8_t, std::string> requests[] = {
          {FUSE_OPEN, backend::packed(fuse_open_in{.flags = O_RDWR})},
          {FUSE_OPENDIR, ""},
          {FUSE_READ, part},
          {FUSE_READDIRPLUS, part},
          {FUSE_LOOKUP, named("canary")},
          {FUSE_WRITE, backend::packed(fuse_write_in{.fh = 1, .size = 1}) + "x"},
          {FUSE_SETATTR,
           backend::packed(fuse_setattr_in{.valid = FATTR_MODE | FATTR_MTIME, .mode = 0700})},
          {FUSE_CREATE,
           backend::packed(fuse_create_in{.flags = O_RDWR, .mode = 0600}) + named("a")},
          {FUSE_MKDIR, backend::packed(fuse_mkdir_in{.mode = 0700}) + named("b")},
          {FUSE_MKNOD, backend::packed(fuse_mknod_in{.mode = S_IFIFO | 0600}) + named("c")},
          {FUSE_SYMLINK, named("d") + named("../..")},
          {FUSE_LINK, backend::packed(fuse_link_in{3}) + named("e")},
          {FUSE_RENAME2, backend::packed(fuse_rename2_in{.newdir = 1}) + named("b") + named("a")},
          {FUSE_SETXATTR, std::string(8, '\0') + named("user.overlay.opaque") + "y"},
          {FUSE_UNLINK, named("e")},
          {FUSE_FORGET, backend::packed(fuse_forget_in{1})}};
      std::string& seed = seeds.emplace_back(step(view, FUSE_LOOKUP, 1, named(name)));
      for (const auto& [operation, arguments] : requests)
        seed += step(view, operation, 2, arguments);
    }
  }
  return seeds;
}

Strings channel_seeds() {
  constexpr uint64_t kStream = stream_number(Origin::kGuest, 1);
  return {
      ipc::encode(Clock{}) + ipc::encode(Open{kStream, net::kGatewayAddress, 80}) +
          ipc::encode(Data{kStream, "a"}) + ipc::encode(Credit{kStream, 0}) +
          ipc::encode(Stop{kStream}) + ipc::encode(End{kStream, true}),
      ipc::encode(Open{kOutput}) + ipc::encode(Data{kOutput, "out"}) + ipc::encode(Mark{kOutput}) +
          ipc::encode(guest_agent_protocol::Executed{{.argv = {"ls"}}}) +
          ipc::encode(init_protocol::Exited{}),
      ipc::encode(init_protocol::JobStopped{1, SIGTSTP}) + ipc::encode(init_protocol::JobEnded{1}) +
          ipc::encode(init_protocol::Stopped{SIGTSTP}) + ipc::encode(ipc::Failed{"broken"}),
      ipc::encode(Datagram{"query"}) + ipc::encode(Stray{"::1", 2, true}) +
          ipc::encode(FileMessage{View::kFixed, file_request(FUSE_LOOKUP, 1, named("out"))})};
}

}  // namespace

std::vector<FuzzTarget> microvm_targets() {
  return {{"microvm_channel", channel, channel_seeds()}, {"microvm_files", files, file_seeds()}};
}

}  // namespace redoubt
