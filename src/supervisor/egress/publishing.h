#pragma once

#include "ipc/channel.h"
#include "policy/policy.h"

namespace redoubt::supervisor {

// One port of a sandbox that shows on the host's loopback, for as long as this lives. Each has a
// publisher process of its own, so that it can be withdrawn without disturbing the others.
class Publication {
 public:
  // `init` is a pidfd of the sandbox's init.
  static Result<Publication> start(const policy::PublishedPort& port, const Fd& init);

  const policy::PublishedPort& port() const { return port_; }
  // Returns once the listener and every connection through it are closed.
  void withdraw() const;

 private:
  Publication(const policy::PublishedPort& port, ipc::Channel lifeline, Fd process)
      : port_(port), lifeline_(std::move(lifeline)), process_(std::move(process)) {}

  policy::PublishedPort port_;
  ipc::Channel lifeline_;
  Fd process_;  // a pidfd
};

Result<std::vector<Publication>> publish_ports(const std::vector<policy::PublishedPort>& ports,
                                               const Fd& init);

}  // namespace redoubt::supervisor
