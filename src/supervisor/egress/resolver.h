#pragma once

#include <map>

#include "base/background.h"
#include "base/fd.h"
#include "net/ip_address.h"

namespace redoubt::supervisor {

using Addresses = std::vector<net::IpAddress>;

// Resolves names with getaddrinfo, as the host's own programs do, without blocking the event loop.
class Resolver {
 public:
  using Callback = std::function<void(const Result<Addresses>&)>;
  explicit Resolver(Background& background) : background_(background) {}

  // Calls back at once for an address, or for a name that was looked up lately.
  void resolve(const std::string& host, Callback callback);

 private:
  struct Known {
    Addresses addresses;
    int64_t until_ms = 0;
  };
  void deliver(const std::string& host, const Result<Addresses>& answer);

  Background& background_;
  std::map<std::string, std::vector<Callback>> waiting_;
  std::map<std::string, Known> known_;
};

// The addresses of this machine's network interfaces.
Result<Addresses> own_addresses();

// A cache of own_addresses. Listing them is slow, so they are kept until netlink reports a change.
class OwnAddressWatch {
 public:
  const Result<Addresses>& current();

 private:
  bool may_have_changed();

  Fd address_events_;
  Result<Addresses> known_;
};

}  // namespace redoubt::supervisor
