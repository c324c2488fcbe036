#include "rootfs/image_accounts.h"

#include <gtest/gtest.h>

namespace redoubt::rootfs {
namespace {

std::string account_of(std::string_view user) {
  const auto found =
      find_account(user,
                   "root:x:0:0::/root:/bin/sh\r\n#old:x:5:5::/:\nbroken\n"
                   "dev:x:1000:100:A Developer:/home/dev:/bin/sh\nbig:x:70000:1::/:",
                   "users:x:100:\nsudo:x:27:ann,dev\ndevs:x:28:devon\nfar:x:99999:dev");
  if (!found) return found.error().message;
  std::string text = concat(found->name, " ", found->uid, " ", found->gid, " ", found->home, " in");
  for (const uint32_t group : found->groups) text += concat(" ", group);
  return text;
}

TEST(ImageAccounts, AUserIsFoundAsDockerFindsIt) {
  EXPECT_EQ(account_of(""), "root 0 0 /root in 0");
  EXPECT_EQ(account_of("dev"), "dev 1000 100 /home/dev in 100 27");
  EXPECT_EQ(account_of("1000"), account_of("dev"));
  EXPECT_EQ(account_of("dev:sudo"), "dev 1000 27 /home/dev in 27");
  EXPECT_EQ(account_of("4242"), "4242 4242 0  in 0");
  EXPECT_EQ(account_of("4242:7"), "4242 4242 7  in 7");
  EXPECT_EQ(find_account("root", "", "").value_or(ImageAccount()).name, "root");
}

TEST(ImageAccounts, OnlyAnEntryWithItsOwnGroupIsListed) {
  const auto is_listed = [](const char* user) {
    return find_account(user, "dev:x:1000:100::/:", "users:x:100:\nsudo:x:27:dev")->is_listed;
  };
  for (const char* user : {"", "root", "0:0", "dev", "1000", "dev:users", "1000:100"})
    EXPECT_TRUE(is_listed(user)) << user;
  for (const char* user : {"4242", "4242:0", "4242:100", "dev:sudo", "dev:7", "root:7", ":7"})
    EXPECT_FALSE(is_listed(user)) << user;
}

TEST(ImageAccounts, AnUnknownNameOrAnIdOutsideTheMapIsRefused) {
  EXPECT_EQ(account_of("#old"), "the image has no user named '#old'");
  EXPECT_EQ(account_of("dev:wheel"), "the image has no group named 'wheel'");
  for (const char* user : {"big", "65536", "dev:far"})
    EXPECT_TRUE(has_text(account_of(user), "end at 65535")) << user;
}

}  // namespace
}  // namespace redoubt::rootfs
