#include "gateway/ingress/dns_message.h"

#include <arpa/nameser.h>

namespace redoubt::gateway {
namespace {

constexpr uint16_t kReplyFlag = 0x8000;
constexpr uint16_t kOpcodeBits = 0x7800;
constexpr uint16_t kAuthoritativeFlag = 0x0400;
constexpr uint16_t kRecursionDesiredFlag = 0x0100;
constexpr uint16_t kRecursionAvailableFlag = 0x0080;
constexpr uint16_t kCheckingDisabledFlag = 0x0010;
constexpr uint32_t kDnssecOkFlag = 0x8000;
constexpr uint32_t kTimeToLive = 3600;
constexpr uint16_t kEdnsPayloadSize = 1232;

std::string big_endian(uint32_t value, int bytes) {
  std::string out;
  while (bytes-- > 0) out += static_cast<char>(value >> (8 * bytes));
  return out;
}

// Past the end of the packet it gives nothing, and is no longer intact.
class DnsReader {
 public:
  explicit DnsReader(std::string_view packet) : packet_(packet) {}

  bool is_intact() const { return is_intact_; }
  size_t offset() const { return at_; }

  std::string_view bytes(size_t count) {
    is_intact_ = is_intact_ && count <= packet_.size() - at_;
    if (!is_intact_) return {};
    at_ += count;
    return packet_.substr(at_ - count, count);
  }

  uint32_t number(size_t size) {
    uint32_t value = 0;
    for (const char byte : bytes(size)) value = (value << 8) | static_cast<uint8_t>(byte);
    return value;
  }

  // A compression pointer ends the name, and is not followed.
  Strings name(bool may_be_compressed) {
    Strings labels;
    const size_t start = at_;
    for (uint32_t length = number(1); length != 0; length = number(1)) {
      if (may_be_compressed && length >= NS_CMPRSFLGS) {
        bytes(1);
        break;
      }
      labels.emplace_back(bytes(length));
      is_intact_ = is_intact_ && length <= NS_MAXLABEL && at_ - start < NS_MAXCDNAME;
    }
    return labels;
  }

 private:
  std::string_view packet_;
  size_t at_ = 0;
  bool is_intact_ = true;
};

// Of the records after the question, only EDNS's matters. Gives a response code.
int read_edns(DnsReader& reader, uint32_t records, DnsQuery& query) {
  int code = ns_r_noerror;
  for (; records > 0 && reader.is_intact(); --records) {
    const bool is_for_root = reader.name(true).empty();
    const uint32_t type = reader.number(2);
    reader.bytes(2);
    const uint32_t version_and_flags = reader.number(4);
    reader.bytes(reader.number(2));
    if (type != ns_t_opt) continue;
    if (query.has_edns || !is_for_root) return ns_r_formerr;
    query.has_edns = true;
    query.wants_dnssec = (version_and_flags & kDnssecOkFlag) != 0;
    if (((version_and_flags >> 16) & 0xff) != 0) code = ns_r_badvers;
  }
  return reader.is_intact() ? code : ns_r_formerr;
}

std::string dns_record(std::string_view owner, uint16_t type, uint16_t record_class, uint32_t time,
                       std::string_view data) {
  return concat(owner, big_endian(type, 2), big_endian(record_class, 2), big_endian(time, 4),
                big_endian(static_cast<uint32_t>(data.size()), 2), data);
}

// A reply without an answer names its zone, so that it is not taken for a referral (RFC 2308).
std::string start_of_authority() {
  std::string data =
      concat(encode_dns_name("localhost"), encode_dns_name("nobody.invalid"), big_endian(1, 4));
  for (int timer = 0; timer < 4; ++timer) data += big_endian(kTimeToLive, 4);
  return dns_record(encode_dns_name(""), ns_t_soa, ns_c_in, kTimeToLive, data);
}

std::string edns_record(const DnsQuery& query, const DnsAnswer& answer) {
  constexpr uint16_t kExtendedError = 15;
  constexpr uint16_t kOtherError = 0;
  const std::string_view text = answer.explanation;
  const std::string options = text.empty()
                                  ? ""
                                  : concat(big_endian(kExtendedError, 2),
                                           big_endian(static_cast<uint32_t>(text.size()) + 2, 2),
                                           big_endian(kOtherError, 2), text);
  const uint32_t upper_code = static_cast<uint32_t>(answer.code) >> 4;
  return dns_record(encode_dns_name(""), ns_t_opt, kEdnsPayloadSize,
                    (upper_code << 24) | (query.wants_dnssec ? kDnssecOkFlag : 0), options);
}

}  // namespace

std::optional<DnsQuery> DnsQuery::parse(std::string_view packet) {
  DnsReader reader(packet);
  DnsQuery query;
  query.id = static_cast<uint16_t>(reader.number(2));
  query.flags = static_cast<uint16_t>(reader.number(2));
  const uint32_t questions = reader.number(2);
  uint32_t records = 0;
  for (int section = 0; section < 3; ++section) records += reader.number(2);
  if (!reader.is_intact() || (query.flags & kReplyFlag) != 0) return std::nullopt;

  if (questions == 1) {
    query.labels = reader.name(false);
    query.type = static_cast<uint16_t>(reader.number(2));
    query.query_class = static_cast<uint16_t>(reader.number(2));
    if (reader.is_intact())
      query.question = packet.substr(NS_HFIXEDSZ, reader.offset() - NS_HFIXEDSZ);
  }
  if (questions <= 1) query.error = read_edns(reader, records, query);
  if (query.question.empty()) query.error = ns_r_formerr;
  if ((query.flags & kOpcodeBits) != 0) query.error = ns_r_notimpl;
  return query;
}

std::string encode_dns_reply(const DnsQuery& query, const DnsAnswer& answer) {
  const bool is_authoritative = answer.code == ns_r_noerror || answer.code == ns_r_nxdomain;
  const bool has_answer = !answer.data.empty();
  const bool has_authority = is_authoritative && !has_answer;
  const uint32_t flags =
      kReplyFlag | kRecursionAvailableFlag | (is_authoritative ? kAuthoritativeFlag : 0) |
      (query.flags & (kOpcodeBits | kRecursionDesiredFlag | kCheckingDisabledFlag)) |
      (answer.code & 0xf);
  std::string reply = big_endian(query.id, 2) + big_endian(flags, 2);
  for (const bool has_one : {!query.question.empty(), has_answer, has_authority, query.has_edns})
    reply += big_endian(has_one ? 1 : 0, 2);
  reply += query.question;
  const std::string name_in_question = big_endian((NS_CMPRSFLGS << 8) | NS_HFIXEDSZ, 2);
  if (has_answer)
    reply += dns_record(name_in_question, answer.type, ns_c_in, kTimeToLive, answer.data);
  if (has_authority) reply += start_of_authority();
  if (query.has_edns) reply += edns_record(query, answer);
  return reply;
}

std::optional<std::string_view> take_dns_message(std::string_view& stream) {
  DnsReader reader(stream);
  const std::string_view message = reader.bytes(reader.number(2));
  if (!reader.is_intact()) return std::nullopt;
  stream.remove_prefix(reader.offset());
  return message;
}

std::string frame_dns_message(std::string_view message) {
  return concat(big_endian(static_cast<uint32_t>(message.size()), 2), message);
}

std::string encode_dns_address(uint32_t address) {
  return big_endian(address, NS_INADDRSZ);
}

std::string encode_dns_name(std::string_view name) {
  std::string encoded;
  for (const std::string& label : split(name, '.'))
    encoded += concat(static_cast<char>(label.size()), label);
  return encoded + '\0';
}

std::string dns_type_name(uint16_t type) {
  constexpr std::pair<uint16_t, std::string_view> kNames[] = {
      {ns_t_ns, "NS"},       {ns_t_soa, "SOA"},       {ns_t_ptr, "PTR"},     {ns_t_mx, "MX"},
      {ns_t_txt, "TXT"},     {ns_t_srv, "SRV"},       {ns_t_naptr, "NAPTR"}, {ns_t_ds, "DS"},
      {ns_t_sshfp, "SSHFP"}, {ns_t_dnskey, "DNSKEY"}, {ns_t_tlsa, "TLSA"},   {ns_t_ixfr, "IXFR"},
      {ns_t_axfr, "AXFR"},   {ns_t_caa, "CAA"}};
  for (const auto& [number, name] : kNames) {
    if (number == type) return std::string(name);
  }
  return concat("TYPE", type);
}

}  // namespace redoubt::gateway
