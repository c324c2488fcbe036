#include <algorithm>

#include "gateway/http/request.h"
#include "gateway/ingress/name_server.h"
#include "ipc/gateway_messages.h"
#include "ipc/init_messages.h"
#include "net/content_decoder.h"
#include "net/http1.h"
#include "net/http2_fields.h"
#include "net/request_target.h"
#include "target.h"

namespace redoubt {
namespace {

using namespace std::string_literals;

void require_sound_reply(gateway::NameServer& names, std::string_view query) {
  const gateway::NameServer::Reply reply = names.answer(query);
  if (reply.packet.empty()) return;
  require(reply.packet.size() <= 512 && reply.packet.starts_with(query.substr(0, 2)));
  require(names.answer(reply.packet).packet.empty());
  if (reply.new_name) require(net::HostName::parse(reply.new_name->str()) == *reply.new_name);
}

// As one datagram, and as a TCP stream, whose later queries can ask about the earlier ones.
void fuzz_dns(std::string_view input) {
  gateway::NameServer names({.routed_names = {"db.localhost"}});
  require_sound_reply(names, input);
  while (const auto query = gateway::take_dns_message(input)) require_sound_reply(names, *query);
}

Strings dns_seeds() {
  const auto query = [](std::string_view name, char type) {
    return concat("id\1\0\0\1\0\0\0\0\0\1"s, gateway::encode_dns_name(name), '\0', type,
                  "\0\1\0\0\x29\x10\0\0\0\0\0\0\0"s);
  };
  return {query("api.test", 1),
          gateway::frame_dns_message(query("db.localhost", 16)) +
              gateway::frame_dns_message(query("2.0.64.127.in-addr.arpa", 12))};
}

void fuzz_host_name(std::string_view input) {
  ignore_failure(net::parse_url(input));
  const auto name = net::HostName::parse(input);
  if (!name) return;
  require(net::HostName::parse(name->str()) == *name);
  require(name->str().find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") ==
          std::string::npos);
}

// The supervisor parses again what the gateway has parsed, and must come to the same.
void fuzz_request_target(std::string_view input) {
  const auto target = net::RequestTarget::parse(input);
  if (!target) return;
  const auto again = net::RequestTarget::parse(target->str());
  require(again && again->str() == target->str());
  for (const std::string& reading : target->readings())
    require(reading.starts_with('/') && !contains(split(reading, '/'), ".."));
}

// What a server reads is the one request that was judged.
void require_sent_as_judged(net::MessageHead head) {
  if (!gateway::make_canonical(head, {net::HostName::parse("api.test").value(), 443, true})) return;
  gateway::method_overrides(head);
  const std::string sent = net::serialize_head(head);
  net::Http1Parser server(net::Http1Parser::Expecting::kRequest);
  const Result<size_t> used = server.feed(sent);
  if (!used && used.error().kind == ErrorKind::kHeadTooLarge) return;
  require(used == sent.size() && server.has_head());
  const net::MessageHead& read = server.head();
  require(read.method == head.method && read.target == head.target &&
          read.framing == head.framing && read.length == head.length);
  require(read.headers.values("host") == Strings{"api.test"});
}

void fuzz_http1(std::string_view input) {
  using enum net::Http1Parser::Expecting;
  for (const auto expecting : {kRequest, kResponse}) {
    net::Http1Parser parser(expecting);
    std::string unread;
    in_pieces(input, [&](std::string_view piece) {
      unread += piece;
      Result<size_t> used;
      while ((used = parser.feed(unread)) && *used > 0) {
        require(parser.take_body().size() <= *used);
        unread.erase(0, *used);
      }
      return used.has_value();
    });
    if (expecting == kRequest && parser.has_head()) require_sent_as_judged(parser.head());
  }
}

// Lines of "name value", less the bytes that nghttp2 lets into neither.
void fuzz_http2_fields(std::string_view input) {
  net::Headers fields;
  for (const std::string& line : split(input, '\n')) {
    const Halves field = cut(line, ' ');
    const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
    if (!net::is_http_token(field.before.substr(field.before.starts_with(':') ? 1 : 0)) ||
        std::ranges::any_of(line, is_control))
      return;
    fields.add(lower_case(field.before), field.after);
  }
  const auto head = net::head_from_fields(fields, input.size() % 2 == 0);
  if (!head) return;
  net::fields_from_head(*head, true);
  if (head->status == 0) require_sent_as_judged(*head);
}

void fuzz_content_decoders(std::string_view input) {
  for (const char* coding : {"gzip", "deflate", "br", "zstd"}) {
    const auto decoder = net::ContentDecoder::create({coding}).value();
    int pieces = 0;
    in_pieces(input, [&](std::string_view piece) {
      Result<std::string_view> decoded;
      while ((decoded = decoder->decode(piece)) && !decoded->empty() && ++pieces < 64) {
      }
      require(!decoded || pieces >= 64 || piece.empty());
      return decoded && pieces < 64;
    });
  }
}

template <typename... Messages>
void require_round_trips(const ipc::Frame& frame) {
  const auto round_trips = [&](const auto& message) {
    return !message || ipc::encode(*message) == ipc::make_frame(frame.type, frame.payload);
  };
  require((round_trips(ipc::decode<Messages>(frame)) && ...));
}

void fuzz_messages(std::string_view input) {
  namespace gateway = gateway_protocol;
  ipc::FrameBuffer frames;
  in_pieces(input, [&](std::string_view piece) {
    frames.add(piece);
    Result<std::optional<ipc::Frame>> frame;
    while ((frame = frames.next()) && *frame) {
      require_round_trips<gateway::NameQueried, gateway::QueryUnserved, gateway::FlowJudged,
                          gateway::FlowEnded, gateway::ModelEvent, gateway::AskApproval,
                          gateway::AskAccess, gateway::AskSocket, init_protocol::CopyUp,
                          init_protocol::Stopped, init_protocol::Exited, ipc::Failed>(**frame);
    }
    return frame.has_value();
  });
}

}  // namespace

std::vector<FuzzTarget> protocol_targets() {
  return {
      {"dns", fuzz_dns, dns_seeds()},
      {"host-name", fuzz_host_name, {"B\u00fccher.Test.", "https://[::1]:8443/a?b"}},
      {"request-target", fuzz_request_target, {"/a/%2e%2E/b;x\\c%252f//d?e=%20"}},
      {"http1",
       fuzz_http1,
       {"\7POST /a?_method=put HTTP/1.1\r\nHost: api.test\r\nConnection: te\r\nTransfer-Encoding: "
        "chunked\r\n\r\n2;x\r\nhi\r\n0\r\nA: b\r\n\r\n",
        "~PUT https://api.test/ HTTP/1.0\r\nContent-Length: 2\r\n\r\nhi",
        "\1HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi"}},
      {"http2-fields",
       fuzz_http2_fields,
       {":method POST\n:path /a\n:authority api.test\ncookie a\ncontent-length 2\nte trailers",
        ":status 200\ntrailer a"}},
      {"content-decoders",
       fuzz_content_decoders,
       {"\3\x78\x9c\x4b\x04\0\0\x62\0\x62"s, "\3\x0b\0\x80\x61\3"s,
        "\3\x28\xb5\x2f\xfd\x20\1\x09\0\0\x61"s}},
      {"messages",
       fuzz_messages,
       {"\7" + ipc::encode(gateway_protocol::AskAccess{.host = "api.test", .secrets = {"KEY"}}),
        "\7" + ipc::encode(gateway_protocol::FlowJudged{.host = "api.test", .secrets = {"KEY"}})}},
  };
}

}  // namespace redoubt
