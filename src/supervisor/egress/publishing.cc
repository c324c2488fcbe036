#include "supervisor/egress/publishing.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "base/process.h"
#include "base/report.h"
#include "ipc/gateway_roles.h"
#include "net/loopback.h"

namespace redoubt::supervisor {

Result<Publication> Publication::start(const policy::PublishedPort& port, const Fd& init) {
  const std::vector<Fd> listeners = TRY(or_fix(
      located(net::listen_on_localhost(port.on_host), "--publish"),
      concat("choose a free port of the host above 1023, as in --publish HOSTPORT:", port.inside)));
  gateway_protocol::Publish request;
  std::vector<int> passed = {init.get()};
  for (const Fd& listener : listeners) {
    request.inner_ports.push_back(port.inside);
    passed.push_back(listener.get());
  }
  FdPair ends = TRY(make_socket_pair());
  const pid_t publisher = TRY(spawn({.path = "/proc/self/exe",
                                     .arguments = {"redoubt", gateway_protocol::kPublisherRole},
                                     .descriptors = {-1, -1, -1, ends.second.get()}}));
  ends.second.close();
  Fd process = TRY(own(syscall(SYS_pidfd_open, publisher, 0), "cannot follow the publisher"));
  ipc::Channel channel(std::move(ends.first));
  TRY(channel.send(request, passed));
  TRY(or_fix(channel.receive<gateway_protocol::Publish>(), "run without --publish"));
  return Publication(port, std::move(channel), std::move(process));
}

void Publication::withdraw() const {
  constexpr int kExitTimeoutMs = 5000;
  syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0);
  wait_for(process_.get(), POLLIN, kExitTimeoutMs);
}

Result<std::vector<Publication>> publish_ports(const std::vector<policy::PublishedPort>& ports,
                                               const Fd& init) {
  std::vector<Publication> started;
  for (const policy::PublishedPort& port : ports) {
    Result<Publication> one = Publication::start(port, init);
    if (!one) {
      for (const Publication& earlier : started) earlier.withdraw();
    }
    started.push_back(TRY(std::move(one)));
  }
  return started;
}

}  // namespace redoubt::supervisor
