#include "net/address_pool.h"

#include <gtest/gtest.h>

namespace redoubt::net {
namespace {

TEST(AddressPool, TakesABlockOutsideLoopbackOrTheDefault) {
  for (const char* text : {"198.18.0.0/15", "10.0.0.0/8", "192.168.7.0/24", "127.64.0.0/10"})
    EXPECT_EQ(AddressPool::parse(text).value().str(), text);
  const AddressPool pool = AddressPool::parse("10.1.0.0/16").value();
  EXPECT_TRUE(pool.contains(0x0a01ffff));
  EXPECT_FALSE(pool.contains(0x0a020000));
  EXPECT_EQ(pool.first_address() + pool.capacity(), 0x0a01ffff);
}

TEST(AddressPool, SaysWhatIsWrongWithAnyOther) {
  const std::pair<const char*, const char*> cases[] = {{"", "not a CIDR"},
                                                       {"10.0.0.0", "not a CIDR"},
                                                       {"10.0.0/8", "not a CIDR"},
                                                       {"10.0.0.0/-8", "not a CIDR"},
                                                       {"fd00::/16", "only IPv4"},
                                                       {"::ffff:10.0.0.0/8", "only IPv4"},
                                                       {"10.0.0.0/25", "/8 to /24"},
                                                       {"0.0.0.0/0", "/8 to /24"},
                                                       {"10.0.0.0/264", "/8 to /24"},
                                                       {"10.0.1.0/16", "not the start"},
                                                       {"0.1.0.0/16", "no host"},
                                                       {"127.0.0.0/24", "loopback"},
                                                       {"127.64.0.0/16", "loopback"},
                                                       {"169.0.0.0/8", "link-local"},
                                                       {"169.254.169.0/24", "link-local"},
                                                       {"240.0.0.0/8", "reserved"}};
  for (const auto& [text, cause] : cases) {
    const auto pool = AddressPool::parse(text);
    ASSERT_FALSE(pool) << text;
    EXPECT_PRED2(has_text, pool.error().message, cause);
  }
}

}  // namespace
}  // namespace redoubt::net
