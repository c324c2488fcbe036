// The relay is the only program in the container that has a microVM's files and network. It reads
// the guest's channel, so it is as little trusted as an agent in a container, and as confined. Its
// standard input is a socket to the supervisor. It ends with the channel, and says why.

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/microvm/relay/relay.h"

namespace redoubt::backend {
namespace {

Result<ipc::Frame> wait_for_frame(Link& link) {
  EventLoop loop;
  link.arm(loop, true);
  std::optional<ipc::Frame> frame;
  while (!(frame = TRY(link.next()))) loop.turn();
  link.disarm(loop);
  return std::move(*frame);
}

Result<> serve() {
  prepare_to_bridge();
  // Each table is bounded. This bounds their sum, at many times what ordinary work takes.
  const rlimit memory{.rlim_cur = 2048 * kMiB, .rlim_max = 2048 * kMiB};
  ignore_failure(setrlimit(RLIMIT_DATA, &memory));
  // The guest's kernel has already applied each process's umask.
  umask(0);
  Link supervisor(Fd(STDIN_FILENO), Link::Kind::kWithDescriptors);
  const auto begin = TRY(ipc::decode<wire_protocol::Begin>(TRY(wait_for_frame(supervisor))));
  Fd wire = TRY(supervisor.take_descriptor());
  auto views = TRY(open_views(TRY(Directory::open("/")), begin.guest_ids));
  Relay relay(std::move(wire), std::move(supervisor), std::move(views), begin.routed_ports,
              connect_locally, begin.address_pool);
  for (const uint16_t port : begin.published_ports) TRY(relay.publish(port));
  while (true) TRY(relay.turn());
}

}  // namespace
}  // namespace redoubt::backend

int main() {
  const redoubt::Error error = redoubt::backend::serve().error();
  if (error.errno_value != EPIPE)
    redoubt::ignore_failure(redoubt::write_all(STDERR_FILENO, error.message + "\n"));
  return 1;
}
