#include <sys/socket.h>

#include "frontends/http/api/contract.h"
#include "frontends/http/http/round_trip.h"
#include "frontends/http/worker/request_reader.h"
#include "target.h"

namespace redoubt {
namespace {

// It fits a socket's buffer, so one thread can play both processes.
constexpr size_t kLongestConversation = 64 * kKiB;

struct ServerView {
  bool has_head = false;
  std::optional<std::string> body;
};

// What the router does with a request, short of its token and its handler.
void check_against_contract(const net::MessageHead& head, const std::string& body) {
  static const http::ApiContract contract = http::ApiContract::load().value();
  const Halves target = cut(head.target, '?');
  const auto match = contract.match(head.method, target.before);
  if (match.operation == nullptr) return;
  require(contains(match.methods, head.method));
  require(!head.target.starts_with("/v1/sandboxes/") || !match.names.empty());
  const auto query = contract.read_query(*match.operation, target.after);
  require(!query || query->type() == JsonValue::Type::kObject);
  const JsonValue& schema = (*match.operation)["requestBody"]["content"][http::kJsonType]["schema"];
  const auto json = JsonValue::parse(body);
  if (json && !schema.items().empty() && contract.check_value(schema, *json, "the body"))
    require(json->type() == JsonValue::Type::kObject);
}

ServerView give_to_server(std::string_view messages) {
  const FdPair channel = make_socket_pair().value();
  require(write_all(channel.second.get(), messages).has_value());
  shutdown(channel.second.get(), SHUT_WR);
  http::RoundTrip trip(channel.first.get());
  if (!trip.read_head()) return {};
  const net::MessageHead& head = trip.head();
  require(concat(head.method, head.target).find_first_of(" \r\n") == std::string::npos);
  const auto body = trip.read_whole_body(kMiB, [](uint64_t) { return Result<>(); });
  if (!body) return {.has_head = true};
  require(head.framing == net::Framing::kChunked || body->size() == head.length);
  check_against_contract(head, *body);
  return {.has_head = true, .body = *body};
}

void fuzz_worker_messages(std::string_view input) {
  give_to_server(input.substr(0, kLongestConversation));
}

// Whatever the worker makes of a client's bytes, the server takes, and with the same body.
void fuzz_api_request(std::string_view input) {
  http::RequestReader reader;
  std::string unread;
  std::string messages;
  std::string body;
  in_pieces(input.substr(0, kLongestConversation / 16), [&](std::string_view piece) {
    unread += piece;
    if (messages.empty()) {
      const auto head = reader.read_head(unread);
      if (!head || !*head) return head.has_value();
      messages = ipc::encode(**head);
    }
    const auto bytes = reader.read_body(unread);
    if (bytes && !bytes->empty()) ipc::encode_onto(messages, http::BodyPiece{*bytes});
    body += bytes.value_or("");
    return bytes && !reader.is_done();
  });
  if (messages.empty()) return;
  if (reader.is_done()) ipc::encode_onto(messages, http::BodyEnd{});
  const ServerView seen = give_to_server(messages);
  require(seen.has_head && (reader.is_done() ? seen.body == body : !seen.body));
}

std::string some_worker_messages(net::Framing framing, const std::string& ending) {
  const http::RequestHead head{.method = "POST",
                               .target = "/v1/sandboxes/a/exec",
                               .headers = {{"Host", "localhost"}},
                               .framing = framing,
                               .length = framing == net::Framing::kLength ? 15U : 0U};
  return concat(ipc::encode(head), ipc::encode(http::BodyPiece{R"({"command":"a"})"}), ending);
}

}  // namespace

std::vector<FuzzTarget> server_targets() {
  return {{"api-request",
           fuzz_api_request,
           {"\7GET /v1/sandboxes/a/events/stream?after=1&type=exec&records=false HTTP/1.1\r\n"
            "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n",
            "\77POST /v1/sandboxes HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 44\r\n\r\n"
            R"({"allow":["a.test"],"env":{"A":""},"pids":1})",
            "\2POST /v1/sandboxes/%61/exec HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
            "b;a=b\r\n{\"command\":\r\n6\r\n[\"a\"]}\r\n0\r\nA: b\r\n\r\n"}},
          {"api-worker-messages",
           fuzz_worker_messages,
           {some_worker_messages(net::Framing::kLength, ipc::encode(http::BodyEnd{})),
            some_worker_messages(net::Framing::kChunked,
                                 ipc::encode(ipc::Failed::from(fail_input("cut").value())))}}};
}

}  // namespace redoubt
