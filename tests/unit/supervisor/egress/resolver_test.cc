#include "supervisor/egress/resolver.h"

#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <cstring>

#include <gtest/gtest.h>

namespace redoubt::supervisor {
namespace {

bool give_loopback(uint32_t address) {
  const Fd control(socket(AF_INET, SOCK_DGRAM, 0));
  const sockaddr_in place{.sin_family = AF_INET, .sin_addr = {htonl(address)}};
  ifreq request{.ifr_ifrn = {"lo"}};
  std::memcpy(&request.ifr_addr, &place, sizeof place);
  return ioctl(control.get(), SIOCSIFADDR, &request) == 0;
}

// The number of the step that failed, or 0.
int follow_changes_in_a_network_of_its_own() {
  if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) return 1;
  OwnAddressWatch watch;
  if (!watch.current().value().empty()) return 2;
  for (const uint32_t address : {INADDR_LOOPBACK + 1, INADDR_LOOPBACK + 2}) {
    if (!give_loopback(address)) return 3;
    if (watch.current() != Addresses{net::IpAddress::from_v4(address)}) return 4;
  }
  return 0;
}

TEST(OwnAddressWatch, KnowsOfANewAddressAtOnce) {
  EXPECT_EXIT(_exit(follow_changes_in_a_network_of_its_own()), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace redoubt::supervisor
