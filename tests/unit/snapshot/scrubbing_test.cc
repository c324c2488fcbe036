#include "snapshot/scrubbing.h"

#include <gtest/gtest.h>

#include "base/crypto.h"
#include "rootfs/root_formats.h"

namespace redoubt::snapshot {
namespace {

std::string pem_of(const std::string& der, size_t width = 64,
                   std::string_view kind = "CERTIFICATE") {
  const std::string body = to_base64(der);
  std::string text = concat("-----BEGIN ", kind, "-----\n");
  for (size_t at = 0; at < body.size(); at += width) text += body.substr(at, width) + "\n";
  return concat(text, "-----END ", kind, "-----\n");
}

TEST(Needles, AreFoundAnywhereInBase64) {
  const std::string secret = "made-up-placeholder-1234";
  const Needles needles({secret, "short"});
  for (const char* before : {"", "a", "ab", "user:"}) {
    EXPECT_TRUE(needles.are_in(concat(before, secret, "!")));
    EXPECT_TRUE(needles.are_in(to_base64(concat(before, secret, "!")))) << before;
    EXPECT_FALSE(needles.are_in(to_base64(concat(before, "made-up-other-value-1234"))));
  }
  EXPECT_FALSE(needles.are_in("short"));
}

TEST(ScrubbedAuthority, IsTakenOutOfBundlesAndKeyStores) {
  const std::string der = sha256_hex("ours") + sha256_hex("more");
  const std::string ours = pem_of(der);
  const std::string other = pem_of(sha256_hex("other"));
  const Authority authority(ours);
  EXPECT_FALSE(authority.needles().are_in(other));
  for (const std::string& form : {ours, pem_of(der, 76), replace_all(ours, "\n", "\r\n"),
                                  pem_of(der + "trust", 64, "TRUSTED CERTIFICATE")}) {
    EXPECT_TRUE(authority.needles().are_in(form));
    EXPECT_EQ(authority.removed_from(concat(other, "# a\n", form, other, form)),
              concat(other, "# a\n", other));
  }
  const std::string store = rootfs::java_trust_store(other + ours);
  EXPECT_EQ(authority.removed_from(store), rootfs::java_trust_store(other));
  for (const std::string& rest : {der, to_base64(der), store + "x",
                                  store.substr(0, store.size() - 30) + der, concat('\0', ours)})
    EXPECT_EQ(authority.removed_from(rest), std::nullopt);
}

TEST(GeneratedLines, GiveWayToTheImagesAndLeaveTheSandboxs) {
  EXPECT_EQ(without_generated_lines("our-root\nagent\ndb\nnew\n",
                                    {"our-root", "agent", "db", "gone"}, "root\ndb\ngone\n"),
            "root\ndb\nnew\n");
  EXPECT_EQ(without_generated_lines("[user]\nours\n[safe]\nours\nadded\n",
                                    {"[user]", "[safe]", "ours"}, ""),
            "[safe]\nadded\n");
}

}  // namespace
}  // namespace redoubt::snapshot
