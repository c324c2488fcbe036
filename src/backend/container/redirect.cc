#include "backend/container/redirect.h"

#include <arpa/inet.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>
#include <netinet/ip.h>

#include <cstddef>

#include "backend/container/netlink.h"
#include "net/sandbox_network.h"

// In nft's own words, for the default pool:
//   table ip redoubt { chain out { type nat hook output priority -100;
//     ip daddr 127.64.0.0/10 meta l4proto tcp dnat to 127.64.0.1:61001 } }
namespace redoubt::backend {
namespace {

std::string nested(int type, const std::string& payload) {
  return netlink_attribute(type | NLA_F_NESTED, payload);
}

std::string number(int type, uint32_t value) {
  return netlink_attribute(type, bytes_of(htonl(value)));
}

std::string name(int type, const std::string& text) {
  return netlink_attribute(type, text + '\0');
}

std::string data(int type, const std::string& value) {
  return nested(type, netlink_attribute(NFTA_DATA_VALUE, value));
}

std::string expression(const std::string& kind, const std::string& arguments) {
  return nested(NFTA_LIST_ELEM, name(NFTA_EXPR_NAME, kind) + nested(NFTA_EXPR_DATA, arguments));
}

std::string header_field_is(uint32_t offset, const std::string& mask, const std::string& value) {
  const auto length = static_cast<uint32_t>(value.size());
  return expression("payload", number(NFTA_PAYLOAD_DREG, NFT_REG_1) +
                                   number(NFTA_PAYLOAD_BASE, NFT_PAYLOAD_NETWORK_HEADER) +
                                   number(NFTA_PAYLOAD_OFFSET, offset) +
                                   number(NFTA_PAYLOAD_LEN, length)) +
         expression("bitwise",
                    number(NFTA_BITWISE_SREG, NFT_REG_1) + number(NFTA_BITWISE_DREG, NFT_REG_1) +
                        number(NFTA_BITWISE_LEN, length) + data(NFTA_BITWISE_MASK, mask) +
                        data(NFTA_BITWISE_XOR, std::string(length, '\0'))) +
         expression("cmp", number(NFTA_CMP_SREG, NFT_REG_1) + number(NFTA_CMP_OP, NFT_CMP_EQ) +
                               data(NFTA_CMP_DATA, value));
}

std::string load(uint32_t destination, const std::string& value) {
  return expression("immediate",
                    number(NFTA_IMMEDIATE_DREG, destination) + data(NFTA_IMMEDIATE_DATA, value));
}

std::string rule_expressions(const net::AddressPool& pool) {
  return header_field_is(offsetof(iphdr, daddr), bytes_of(htonl(pool.mask())),
                         bytes_of(htonl(pool.network))) +
         header_field_is(offsetof(iphdr, protocol), "\xff", std::string(1, IPPROTO_TCP)) +
         load(NFT_REG_1, bytes_of(htonl(net::kGatewayAddress))) +
         load(NFT_REG_2, bytes_of(htons(net::kGatewayPort))) +
         expression("nat", number(NFTA_NAT_TYPE, NFT_NAT_DNAT) +
                               number(NFTA_NAT_FAMILY, NFPROTO_IPV4) +
                               number(NFTA_NAT_REG_ADDR_MIN, NFT_REG_1) +
                               number(NFTA_NAT_REG_PROTO_MIN, NFT_REG_2));
}

std::string message(int type, int flags, const std::string& attributes) {
  const std::string body =
      bytes_of(nfgenmsg{.nfgen_family = NFPROTO_IPV4, .res_id = htons(NFNL_SUBSYS_NFTABLES)}) +
      attributes;
  return netlink_message(type, flags, body);
}

std::string creation(int type, int flags, const std::string& attributes) {
  return message((NFNL_SUBSYS_NFTABLES << 8) | type, NLM_F_CREATE | flags, attributes);
}

std::string batch(const net::AddressPool& pool) {
  constexpr auto kNatPriority = static_cast<uint32_t>(-100);
  return message(NFNL_MSG_BATCH_BEGIN, 0, "") +
         creation(NFT_MSG_NEWTABLE, 0, name(NFTA_TABLE_NAME, "redoubt")) +
         creation(NFT_MSG_NEWCHAIN, 0,
                  name(NFTA_CHAIN_TABLE, "redoubt") + name(NFTA_CHAIN_NAME, "out") +
                      name(NFTA_CHAIN_TYPE, "nat") +
                      nested(NFTA_CHAIN_HOOK, number(NFTA_HOOK_HOOKNUM, NF_INET_LOCAL_OUT) +
                                                  number(NFTA_HOOK_PRIORITY, kNatPriority))) +
         creation(NFT_MSG_NEWRULE, NLM_F_ACK,
                  name(NFTA_RULE_TABLE, "redoubt") + name(NFTA_RULE_CHAIN, "out") +
                      nested(NFTA_RULE_EXPRESSIONS, rule_expressions(pool))) +
         message(NFNL_MSG_BATCH_END, 0, "");
}

}  // namespace

Result<> redirect_to_gateway(const Fd& netfilter, const net::AddressPool& pool) {
  return or_fix(netlink_request(netfilter, batch(pool),
                                "cannot redirect the sandbox's connections to the gateway"),
                kNetfilterFix);
}

}  // namespace redoubt::backend
