#include "supervisor/egress/resolver.h"

#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/fd.h"

namespace redoubt::supervisor {
namespace {

constexpr int64_t kRememberMs = 30'000;
constexpr size_t kMaxLookupsAtOnce = 64;

Result<Addresses> look_up(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &list)) {
    return fail(concat("cannot resolve ", host, ": ", gai_strerror(error)));
  }
  Addresses addresses;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    const auto address = net::IpAddress::from_socket(entry->ai_addr);
    if (address && !contains(addresses, *address)) addresses.push_back(*address);
  }
  freeaddrinfo(list);
  return addresses;
}

Fd subscribe_to_addresses() {
  Fd events(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  const sockaddr_nl groups{.nl_family = AF_NETLINK,
                           .nl_groups = RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
  if (bind(events.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups) < 0)
    events.close();
  return events;
}

}  // namespace

void Resolver::resolve(const std::string& host, Callback callback) {
  const auto known = known_.find(host);
  if (const auto literal = net::IpAddress::parse(host)) {
    callback(Addresses{*literal});
  } else if (known != known_.end() && steady_clock_ms() < known->second.until_ms) {
    callback(Addresses(known->second.addresses));
  } else if (waiting_.contains(host)) {
    waiting_[host].push_back(std::move(callback));
  } else if (waiting_.size() >= kMaxLookupsAtOnce) {
    callback(fail(concat("more than ", kMaxLookupsAtOnce, " names are being looked up at once")));
  } else {
    waiting_[host].push_back(std::move(callback));
    background_.run([this, host]() -> Background::Sequel {
      return [this, host, answer = look_up(host)] { deliver(host, answer); };
    });
  }
}

void Resolver::deliver(const std::string& host, const Result<Addresses>& answer) {
  const int64_t now = steady_clock_ms();
  std::erase_if(known_, [&](const auto& entry) { return entry.second.until_ms <= now; });
  if (answer) known_[host] = {.addresses = *answer, .until_ms = now + kRememberMs};
  const auto callbacks = waiting_.extract(host);
  for (const Callback& callback : callbacks.mapped()) callback(answer);
}

Result<Addresses> own_addresses() {
  ifaddrs* list = nullptr;
  TRY(check(getifaddrs(&list), "cannot list this machine's addresses"));
  Addresses addresses;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr) continue;
    if (const auto address = net::IpAddress::from_socket(entry->ifa_addr))
      addresses.push_back(*address);
  }
  freeifaddrs(list);
  return addresses;
}

bool OwnAddressWatch::may_have_changed() {
  return !address_events_ || wait_for(address_events_.get(), POLLIN, 0);
}

const Result<Addresses>& OwnAddressWatch::current() {
  if (!known_ || may_have_changed()) {
    // Subscribe before listing, so that no change falls between the two.
    address_events_ = subscribe_to_addresses();
    known_ = own_addresses();
  }
  return known_;
}

}  // namespace redoubt::supervisor
