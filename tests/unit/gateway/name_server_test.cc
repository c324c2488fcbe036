#include "gateway/ingress/name_server.h"

#include <arpa/nameser.h>

#include <gtest/gtest.h>

namespace redoubt::gateway {
namespace {

using namespace std::string_literals;

const std::string kEdnsRecord = "\0\0\x29\x10\0\0\0\0\0\0\0"s;

std::string query_for(std::string_view name, char type = ns_t_a, int edns_records = 1) {
  std::string query = concat("id\1\0\0\1\0\0\0\0\0"s, static_cast<char>(edns_records),
                             encode_dns_name(name), '\0', type, "\0\1"s);
  while (edns_records-- > 0) query += kEdnsRecord;
  return query;
}

int code_of(const NameServer::Reply& reply) {
  return reply.packet.at(3) & 0xf;
}

TEST(NameServer, AQueryThatIsCutShortOrMalformedTakesNoAddress) {
  NameServer server({});
  const std::string whole = query_for("api.test");
  for (size_t size = 0; size < whole.size(); ++size) {
    const auto reply = server.answer(whole.substr(0, size));
    EXPECT_FALSE(reply.new_name);
    EXPECT_TRUE(size < NS_HFIXEDSZ ? reply.packet.empty() : code_of(reply) == ns_r_formerr) << size;
  }
  EXPECT_EQ(code_of(server.answer(query_for("api.test", ns_t_a, 2))), ns_r_formerr);
  EXPECT_EQ(code_of(server.answer(query_for(std::string(64, 'a')))), ns_r_formerr);
  EXPECT_EQ(code_of(server.answer(replace_all(whole, "api", "a.i"))), ns_r_nxdomain);
  const auto reply = server.answer(whole);
  EXPECT_TRUE(reply.new_name);
  EXPECT_EQ(server.answer(reply.packet).packet, "");
}

TEST(NameServer, AnyByteAnywhereGetsAShortReplyOrNone) {
  for (const std::string& sound :
       {query_for("api.test", ns_t_txt), query_for("2.0.64.127.in-addr.arpa", ns_t_ptr)}) {
    NameServer server({});
    for (size_t at = 0; at < sound.size(); ++at) {
      for (int byte = 0; byte < 256; ++byte) {
        std::string query = sound;
        query[at] = static_cast<char>(byte);
        const std::string reply = server.answer(query).packet;
        ASSERT_TRUE(reply.empty() || reply.starts_with(query.substr(0, 2))) << at << " " << byte;
        ASSERT_LE(reply.size(), NS_PACKETSZ);
        ASSERT_EQ(server.answer(reply).packet, "");
      }
    }
  }
}

TEST(NameServer, TheQuestionComesBackAsItWasSpelled) {
  NameServer server({});
  EXPECT_PRED2(has_text, server.answer(query_for("ApI.tEsT")).packet, "\3ApI\4tEsT");
  EXPECT_FALSE(server.answer(query_for("api.test")).new_name);
}

TEST(NameServer, TheLongestReplyFitsWithoutEdnsOrTcp) {
  NameServer server({});
  const std::string label(63, 'a');
  const std::string longest = concat(label, ".", label, ".", label, ".", label.substr(2));
  for (const std::string& query :
       {query_for(longest, ns_t_txt), query_for("2.0.64.127.in-addr.arpa", ns_t_ptr)}) {
    const auto reply = server.answer(query);
    EXPECT_PRED2(has_text, reply.packet, encode_dns_name(longest));
    EXPECT_LE(reply.packet.size(), NS_PACKETSZ);
  }
  EXPECT_EQ(code_of(server.answer(query_for(longest + "a"))), ns_r_formerr);
}

TEST(NameServer, ARouteGivesAReservedNameASyntheticAddress) {
  NameServer server({.routed_names = {"db.localhost", "db.home.arpa", "localhost"}});
  for (const char* name : {"db.localhost", "db.home.arpa"})
    EXPECT_TRUE(server.answer(query_for(name)).new_name) << name;
  for (const char* name : {"app.localhost", "app.home.arpa", "localhost"})
    EXPECT_FALSE(server.answer(query_for(name)).new_name) << name;
}

TEST(DnsMessage, IsTakenOffAStreamOnlyWhenItIsWhole) {
  const std::string bytes = frame_dns_message("first") + frame_dns_message("second");
  std::string_view stream = std::string_view(bytes).substr(0, bytes.size() - 1);
  EXPECT_EQ(take_dns_message(stream), "first");
  EXPECT_EQ(take_dns_message(stream), std::nullopt);
  EXPECT_EQ(stream, "\0\6secon"s);
}

}  // namespace
}  // namespace redoubt::gateway
