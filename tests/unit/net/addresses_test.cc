#include <gtest/gtest.h>

#include "net/host_name.h"
#include "net/ip_address.h"
#include "net/key_shapes.h"
#include "net/request_target.h"

namespace redoubt::net {
namespace {

std::string_view kind_of(std::string_view address) {
  return IpAddress::parse(address).value().non_public_kind();
}

TEST(AddressClassifier, NamesEachSpecialRange) {
  const std::pair<const char*, const char*> cases[] = {{"127.0.0.1", "loopback"},
                                                       {"127.255.255.255", "loopback"},
                                                       {"::1", "loopback"},
                                                       {"0.0.0.0", "unspecified"},
                                                       {"::", "unspecified"},
                                                       {"10.255.255.255", "private"},
                                                       {"172.16.0.0", "private"},
                                                       {"172.31.255.255", "private"},
                                                       {"192.168.0.1", "private"},
                                                       {"100.64.0.1", "private"},
                                                       {"fd12::1", "private"},
                                                       {"169.254.0.1", "link-local"},
                                                       {"fe80::1", "link-local"},
                                                       {"169.254.169.254", "metadata"},
                                                       {"100.100.100.200", "metadata"},
                                                       {"168.63.129.16", "metadata"},
                                                       {"fd00:ec2::254", "metadata"},
                                                       {"224.0.0.1", "multicast"},
                                                       {"ff02::1", "multicast"},
                                                       {"255.255.255.255", "reserved"},
                                                       {"198.18.0.1", "reserved"}};
  for (const auto& [address, kind] : cases) EXPECT_EQ(kind_of(address), kind) << address;
}

TEST(AddressClassifier, SeesThroughEveryEmbeddingOfIpv4) {
  for (const char* address :
       {"::ffff:10.0.0.1", "::10.0.0.1", "::ffff:0:10.0.0.1", "64:ff9b::a9fe:a9fe",
        "64:ff9b:1::a00:1", "2002:a00:1::", "2001:0:a00:1::", "2606:4700::5efe:a00:1"}) {
    EXPECT_NE(kind_of(address), "") << address;
  }
}

TEST(AddressClassifier, LeavesTheNeighboursOfSpecialRangesPublic) {
  for (const char* address :
       {"9.255.255.255", "11.0.0.0", "172.15.255.255", "172.32.0.0", "100.128.0.0", "169.253.0.1",
        "223.255.255.255", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"}) {
    EXPECT_EQ(kind_of(address), "") << address;
  }
}

TEST(HostName, HasOneSpelling) {
  EXPECT_EQ(HostName::parse("API.Example.COM.").value().str(), "api.example.com");
  EXPECT_EQ(HostName::parse("B\u00dcCHER\u3002example").value().str(), "xn--bcher-kva.example");
}

TEST(HostName, IsNeverAnAddressOrAControlByte) {
  using namespace std::string_view_literals;
  for (const auto text :
       {"127.0.0.1"sv, "127.1"sv, "2130706433"sv, "0x7f000001"sv, "\uff11\uff12\uff17.\uff11"sv,
        "::1"sv, "a.test\0.b.test"sv, "a.test\r\n"sv, "a..test"sv, "a.test.."sv, "a b.test"sv,
        "a@b.test"sv, ""sv}) {
    EXPECT_FALSE(HostName::parse(text)) << text;
  }
}

TEST(RequestTarget, KeepsAnEncodedSlashAndTheQueryAsTheyAre) {
  EXPECT_EQ(RequestTarget::parse("/x/../%40a%2fb/%7e?%2e=..").value().str(), "/%40a%2Fb/~?%2e=..");
  for (const char* text : {"a", "/a b", "/a#b", "/%00"})
    EXPECT_FALSE(RequestTarget::parse(text)) << text;
}

TEST(KeyShapes, TellCredentialsFromSettings) {
  for (const auto& [name, value] :
       {std::pair{"AWS_SECRET_ACCESS_KEY", "/Jal/rXUtnFEMI/K7MDENGbPxRfiCY"},
        {"npm_token", "abcdef123"},
        {"X", "eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln"},
        {"X", "-----BEGIN OPENSSH PRIVATE KEY-----"},
        {"X", "https://ghp_0123456789abcdefghij@git.test/"}}) {
    EXPECT_TRUE(looks_like_credential(name, value)) << name << "=" << value;
  }
  for (const auto& [name, value] :
       {std::pair{"GOOGLE_APPLICATION_CREDENTIALS", "/data/keys/app.json"},
        {"SSH_AUTH_SOCK", "agent.1234"},
        {"USE_AUTH", "false"},
        {"TOKENIZERS_PARALLELISM", "disabled"},
        {"STRIPE_PUBLIC_KEY", "pk_0123456789"},
        {"GIT_AUTHOR_EMAIL", "me@example.test"}}) {
    EXPECT_FALSE(looks_like_credential(name, value)) << name << "=" << value;
  }
}

}  // namespace
}  // namespace redoubt::net
