#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

// The wire format of DNS (RFC 1035), with EDNS (RFC 6891) and extended errors (RFC 8914).
namespace redoubt::gateway {

struct DnsQuery {
  uint16_t id = 0;
  uint16_t flags = 0;
  // Unless it is 0, the query gets this response code whatever it asks.
  int error = 0;

  std::string_view question;  // as it was sent, since some clients check the case of its letters
  Strings labels;
  uint16_t type = 0;
  uint16_t query_class = 0;

  bool has_edns = false;
  bool wants_dnssec = false;

  // Nothing for a packet that deserves no reply: one without a header, or a reply itself.
  static std::optional<DnsQuery> parse(std::string_view packet);
};

struct DnsAnswer {
  int code = 0;
  // The one record, if there is one.
  uint16_t type = 0;
  std::string data;
  std::string_view explanation;  // for a client with EDNS
};

// At most 512 bytes, so it is never truncated.
std::string encode_dns_reply(const DnsQuery& query, const DnsAnswer& answer);

// Over TCP, each message has its length before it. The first takes a whole one off the stream.
std::optional<std::string_view> take_dns_message(std::string_view& stream);
std::string frame_dns_message(std::string_view message);

// The data of an A record, and of a PTR record.
std::string encode_dns_address(uint32_t address);
std::string encode_dns_name(std::string_view name);

// "MX", or "TYPE999" for one that has no well-known name.
std::string dns_type_name(uint16_t type);

}  // namespace redoubt::gateway
