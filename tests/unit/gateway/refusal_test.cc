#include "gateway/refusal/refusal.h"

#include <algorithm>

#include <gtest/gtest.h>

#include "base/json.h"

namespace redoubt::gateway {
namespace {

using namespace std::string_literals;

struct Asked {
  std::string line;  // the method and the target
  Strings headers;   // each as "name:value"
  std::string body;
  std::string host = "api.test";
};

OwnReply refused(const Asked& asked, const std::string& why = "no",
                 ErrorKind kind = ErrorKind::kDenied) {
  const Halves line = cut(asked.line, ' ');
  net::MessageHead head{.method = std::string(line.before), .target = std::string(line.after)};
  for (const std::string& header : asked.headers)
    head.headers.add(cut(header, ':').before, cut(header, ':').after);
  return word_refusal({head, asked.host, asked.body}, {.message = why, .kind = kind});
}

std::string status_and_body(const OwnReply& reply) {
  return concat(reply.head.status, " ", reply.body);
}

std::string pkt(const std::string& data) {
  const size_t size = data.size() + 4;
  return to_hex(std::string{static_cast<char>(size >> 8), static_cast<char>(size)}) + data;
}

std::string update_of(const std::string& ref) {
  return concat(std::string(40, '1'), " ", std::string(40, '2'), " ", ref);
}

Asked push_with(const std::string& body) {
  return {"POST /a.git/git-receive-pack",
          {"content-type:application/x-git-receive-pack-request"},
          body};
}

std::string signed_for(const std::string& service) {
  return concat("authorization:AWS4-HMAC-SHA256 Credential=AKIA/20260101/eu-west-1/", service,
                "/aws4_request, SignedHeaders=host, Signature=", std::string(64, 'a'));
}

constexpr const char* kMcpAccept = "accept:application/json, text/event-stream";
constexpr const char* kSimpleIndex = "accept:application/vnd.pypi.simple.v1+json, text/html";
constexpr const char* kForm = "content-type:application/x-www-form-urlencoded";

std::vector<std::pair<Asked, std::string>> dialects() {
  const std::string xml = "403 <?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
  const std::string error =
      "<Error><Code>AccessDenied</Code><Message>redoubt: no</Message></Error>";
  const std::string call = R"({"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"id":1}})";
  const std::string tool_error =
      R"(200 {"jsonrpc":"2.0","id":"a","result":{"content":[{"type":"text","text":"redoubt: no"}],)";
  const std::string rpc_error = R"("error":{"code":403,"message":"redoubt: no"}})";
  return {
      {{"GET /"}, "403 redoubt: no\n"},
      {{"GET /a.git/info/refs?service=git-upload-pack", {"user-agent:git/2"}}, "403 redoubt: no\n"},
      {{"POST /a.git/git-upload-pack", {"content-type:application/x-git-upload-pack-request"}},
       "200 0013ERR redoubt: no"},
      {push_with(pkt(update_of("refs/heads/a") + "\0 report-status"s) + "0000PACK"),
       "200 000eunpack ok\n0020ng refs/heads/a redoubt: no\n0000"},
      {push_with(pkt(update_of("refs/heads/a") + "\0 report-status-v2 side-band-64k"s) + "0000"),
       "200 0037\1"
       "000eunpack ok\n0020ng refs/heads/a redoubt: no\n00000000"},
      {push_with(pkt("push-cert\0 report-status"s)), "200 0017unpack redoubt: no\n0000"},
      {push_with(pkt(update_of("refs/heads/a")) + "0000"), "403 redoubt: no\n"},
      {{"POST /info/lfs/objects/batch", {"accept:application/vnd.git-lfs+json"}},
       R"(403 {"message":"redoubt: no"})"},
      {{"PUT /a", {"user-agent:npm/11.0.0 node/v22"}}, R"(403 {"error":"redoubt: no"})"},
      {{"GET /a", {"user-agent:yarn/1.22 npm/? node/v22"}}, R"(403 {"error":"redoubt: no"})"},
      {{"GET /simple/a/", {"user-agent:pip/23", kSimpleIndex}}, "200 redoubt: no\n"},
      {{"GET /a.whl", {"user-agent:pip/23", "accept:*/*"}}, "403 redoubt: no\n"},
      {{"GET /simple/a/", {"user-agent:uv/0.9", kSimpleIndex}}, R"(400 {"detail":"redoubt: no"})"},
      {{"GET /a.whl", {"user-agent:uv/0.9"}}, R"(403 {"detail":"redoubt: no"})"},
      {{"PUT /api/v1/crates/new", {"user-agent:cargo/1.90"}},
       R"(403 {"errors":[{"detail":"redoubt: no"}]})"},
      {{"GET /config.json", {"user-agent:cargo/1.90"}}, "403 redoubt: no\n"},
      {{"GET /v2/a/b/manifests/latest"},
       R"(403 {"errors":[{"code":"DENIED","message":"redoubt: no"}]})"},
      {{"GET /v2/users"}, "403 redoubt: no\n"},
      {{"POST /graphql", {"user-agent:GitHub CLI 2.23.0"}}, R"(403 {"message":"redoubt: no"})"},
      {{"GET /user", {"accept:application/vnd.github+json"}}, R"(403 {"message":"redoubt: no"})"},
      {{"POST /api/graphql", {"content-type:application/json"}},
       R"(403 {"errors":[{"message":"redoubt: no"}]})"},
      {{"POST /api/files.delete", {"user-agent:@slack:web-api/8.0.0 node/22"}},
       R"(200 {"ok":false,"error":"redoubt: no"})"},
      {{"POST /api/files.delete", {"user-agent:curl/8"}, "", "slack.com"}, "403 redoubt: no\n"},
      {{"POST /mcp", {kMcpAccept}, call}, tool_error + R"("isError":true}})"},
      {{"POST /mcp", {kMcpAccept, "mcp-protocol-version:2026-07-28"}, call},
       tool_error + R"("resultType":"complete","isError":true}})"},
      {{"POST /mcp", {kMcpAccept}, R"([{"jsonrpc":"2.0","method":"a"},
            {"jsonrpc":"2.0","id":12345678901234567890,"method":"tools/list"}])"},
       R"(200 [{"jsonrpc":"2.0","id":12345678901234567890,)" + rpc_error + "]"},
      {{"POST /messages", {}, call}, R"(403 {"jsonrpc":"2.0","id":"a",)" + rpc_error},
      {{"POST /mcp", {kMcpAccept}, R"({"jsonrpc":"2.0","method":"a"})"}, "403 redoubt: no\n"},
      {{"DELETE /b/k", {signed_for("s3")}}, xml + error},
      {{"GET /k", {"amz-sdk-invocation-id:1"}, "", "b.s3.amazonaws.com"}, xml + error},
      {{"POST /", {signed_for("iam"), kForm}},
       xml + "<ErrorResponse>" + error + "</ErrorResponse>"},
      {{"POST /", {signed_for("ec2"), kForm}},
       xml + "<Response><Errors>" + error + "</Errors></Response>"},
      {{"POST /model/a/invoke", {signed_for("bedrock"), "anthropic-version:1"}},
       R"(403 {"__type":"AccessDeniedException","message":"redoubt: no"})"},
      {{"POST /service/a", {signed_for("monitoring"), "smithy-protocol:rpc-v2-cbor"}},
       "403 \xa2y\0\6__typey\0\25AccessDeniedExceptiony\0\7messagey\0\13redoubt: no"s},
      {{"POST /a.B/C", {"connect-protocol-version:1"}},
       R"(403 {"code":"permission_denied","message":"redoubt: no"})"},
      {{"POST /llm/v1/messages?beta=true"},
       R"(403 {"type":"error","error":{"type":"permission_error","message":"redoubt: no"}})"},
      {{"POST /v1/responses"},
       R"(403 {"error":{"message":"redoubt: no","type":"permission_error","param":null,)"
       R"("code":"inference_hook_denied"}})"},
      {{"POST /v1beta/models/m:streamGenerateContent?alt=sse"},
       R"(403 {"error":{"code":403,"message":"redoubt: no","status":"PERMISSION_DENIED"}})"},
      {{"POST /v1/messages", {"x-initiator:user"}},
       R"(400 {"type":"error","error":{"type":"permission_error","message":"redoubt: no"}})"},
      {{"POST /api/chat"}, R"(403 {"error":"redoubt: no"})"},
  };
}

TEST(Refusal, OfABatchHasItsReasonInTheFirstFewAnswersOnly) {
  const std::string batch =
      concat("[", join(Strings(500, R"({"jsonrpc":"2.0","id":1,"method":"a"})"), ","), "]");
  const net::MessageHead head{.method = "POST", .target = "/mcp"};
  const Error error{.message = std::string(1000, 'x'), .kind = ErrorKind::kDenied};
  const std::string body = word_refusal({head, "a.test", batch}, error).body;
  EXPECT_EQ(std::ranges::count(body, 'x'), 10 * 1000);
  EXPECT_EQ(std::ranges::count(body, '{'), 2 * 500);
}

TEST(Refusal, HasTheShapeThatItsClientReads) {
  for (const auto& [asked, expected] : dialects()) {
    const OwnReply reply = refused(asked);
    EXPECT_EQ(status_and_body(reply), expected) << asked.line;
    EXPECT_EQ(reply.head.length, reply.body.size());
    EXPECT_EQ(reply.head.headers.first("redoubt-verdict"), "deny");
    EXPECT_EQ(reply.head.headers.has("cache-control"), reply.head.status != 403) << asked.line;
  }
}

TEST(Refusal, OnlyADenialChangesItsStatus) {
  for (const auto& [asked, expected] : dialects()) {
    const OwnReply reply = refused(asked, "no", ErrorKind::kOther);
    EXPECT_EQ(reply.head.status, 502) << asked.line;
    EXPECT_EQ(reply.head.headers.first("redoubt-verdict"), "error");
    EXPECT_FALSE(reply.head.headers.has("x-should-retry"));
  }
}

TEST(Refusal, ItsTextStaysTextInEveryProtocol) {
  const std::string hostile = "a\r\nX-B: \"}</Message>&\x1b[2J\0\xff\xc3\xa9\n0000"s;
  const auto is_visible_ascii = [](char byte) { return byte >= ' ' && byte <= '~'; };
  for (const auto& [asked, expected] : dialects()) {
    const OwnReply reply = refused(asked, hostile);
    std::string head = reply.head.reason;
    for (const net::Header& header : reply.head.headers) head += header.value;
    EXPECT_TRUE(std::ranges::all_of(head, is_visible_ascii)) << head;
    EXPECT_EQ(reply.body.find_first_of("\r\x1b\xff"), std::string::npos) << asked.line;
    const std::string_view type = reply.head.headers.first("content-type");
    EXPECT_TRUE(!type.ends_with("json") || JsonValue::parse(reply.body)) << reply.body;
    EXPECT_TRUE(!type.ends_with("xml") || has_text(reply.body, "&lt;/Message&gt;&amp;"));
  }
}

TEST(Refusal, IsInTheHeadForClientsThatShowNoBody) {
  EXPECT_EQ(refused({"GET /"}, "caf\xc3\xa9").head.reason, "Forbidden (redoubt: caf%C3%A9)");
  EXPECT_EQ(refused({"HEAD /"}).head.framing, net::Framing::kNoBody);
  EXPECT_EQ(refused({"GET /simple/a/", {"user-agent:pip/23", kSimpleIndex}}, "\"a\"")
                .head.headers.first("content-type"),
            "text/plain; charset=utf-8; refused=\"redoubt: 'a'\"");

  const Asked grpc{"POST /a.B/C", {"content-type:application/grpc+proto"}};
  const net::MessageHead head = refused(grpc, "100% \xc3\xa9").head;
  EXPECT_EQ(head.status, 200);
  EXPECT_EQ(head.framing, net::Framing::kNoBody);
  EXPECT_EQ(head.headers.first("grpc-status"), "7");
  EXPECT_EQ(head.headers.first("grpc-message"), "redoubt: 100%25 %C3%A9");
  EXPECT_EQ(refused(grpc, "no", ErrorKind::kOther).head.headers.first("grpc-status"), "14");
}

TEST(Refusal, ALongOneKeepsTheUsersReasonAndFitsItsClient) {
  std::string why;
  for (int i = 0; i < 9000; ++i) why += "\xc3\xa9";
  why += "; the user denied it: later";
  const OwnReply reply = refused({"GET /"}, why);
  EXPECT_LE(reply.body.size(), 4097U);
  EXPECT_TRUE(reply.body.ends_with("the user denied it: later\n"));
  EXPECT_TRUE(has_text(reply.body, "\xc3\xa9 ... \xc3\xa9"));
  EXPECT_LE(reply.head.reason.size(), 2100U);
  EXPECT_LE(refused({"GET /a/@v/list", {"user-agent:Go-http-client/2.0"}}, why).body.size(), 648U);
}

TEST(Refusal, APushOfManyRefsReportsEachInSmallPackets) {
  EXPECT_EQ(status_and_body(refused(push_with("0000"))), "200 ");
  std::string commands = pkt(update_of("refs/heads/0") + "\0 report-status side-band"s);
  for (int i = 1; i < 500; ++i) commands += pkt(update_of(concat("refs/heads/", i)));
  const OwnReply reply = refused(push_with(commands + "0000PACK"), std::string(3000, 'x'));
  std::string report;
  std::string_view rest = reply.body;
  while (const uint64_t size = parse_unsigned(rest.substr(0, 4), 16).value()) {
    ASSERT_LE(size, 1000U);
    report += rest.substr(5, size - 5);
    rest.remove_prefix(size);
  }
  EXPECT_EQ(split(report, '\n').size(), 502U);
  EXPECT_TRUE(report.ends_with("ng refs/heads/499 refused by redoubt\n0000"));
}

}  // namespace
}  // namespace redoubt::gateway
