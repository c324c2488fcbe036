#include "gateway/broker/body_scrubber.h"
#include "gateway/broker/broker.h"
#include "gateway/broker/websocket_scrubber.h"
#include "gateway/examine/content_scanner.h"
#include "gateway/examine/git_request.h"
#include "gateway/examine/graphql.h"
#include "gateway/examine/model_call.h"
#include "gateway/examine/tool_calls.h"
#include "net/http1.h"
#include "target.h"

namespace redoubt {
namespace {

// Values that the fuzzer can spell, for replies.
gateway::Scrubber short_scrubber() {
  const gateway_protocol::Credential credential{{"KEY", "fake"}, {"REAL"}};
  return gateway::Scrubber(std::vector{credential});
}

// A target, and then lines of "name value". A real value goes only where a credential belongs.
void fuzz_credentials(std::string_view input) {
  if (has_text(input, "REAL")) return;
  const gateway_protocol::Access access{
      .credentials = {{{"KEY", "fake", "x-own", "code"}, {"REAL-token"}},
                      {{"AWS_ACCESS_KEY_ID", "id"}, {"the-id"}},
                      {{"AWS_SECRET_ACCESS_KEY", "key"}, {"REAL-signing-key"}}}};
  const gateway::Verdict verdict{.access = std::make_shared<gateway_protocol::Access>(access)};
  const Halves lines = cut(input, '\n');
  net::MessageHead request{.method = "POST", .target = std::string(lines.before)};
  for (const std::string& line : split(lines.after, '\n'))
    request.headers.add(cut(line, ' ').before, cut(line, ' ').after);

  const gateway::Broker broker(request, input, access.credentials, {"fake", "id", "key"});
  gateway::aws_actions(request, input);
  gateway::ScrubberCache scrubbers;
  const gateway::ReplyRules rules = broker.prepare(request, verdict, true, input, scrubbers);
  const gateway::Scrubber& scrubber = rules.scrubber;
  net::MessageHead reply{
      .status = 206, .framing = net::Framing::kLength, .headers = request.headers};
  gateway::ReplyFilter filter(rules);
  if (std::string_view body = input; filter.take_head(reply)) ignore_failure(filter.pass(body));
  const std::string sent = net::serialize_head(request);
  require(!has_text(sent, "REAL-signing-key") && !has_text(scrubber.scrub(sent), "REAL"));
  require(!has_text(sent, "REAL") || contains(broker.carried(), "KEY"));
  require(!has_text(cut(request.target, '?').before, "REAL"));
  for (const net::Header& header : request.headers)
    require(header.is_secret || !has_text(header.value, "REAL"));
}

void fuzz_body_scrubber(std::string_view input) {
  using enum gateway::BodyScrubber::Format;
  for (const auto format : {kLines, kEnvelopes, kAwsEvents}) {
    gateway::BodyScrubber scrubber(short_scrubber(), format);
    Result<std::string> passed;
    std::string out;
    in_pieces(input, [&](std::string_view piece) {
      passed = scrubber.pass(piece);
      out += passed.value_or("");
      return passed.has_value();
    });
    out += scrubber.finish();
    require(!passed || input.empty() || out.size() == input.size() - 1);
    require(format != kLines || !has_text(out, "REAL"));
  }
}

// What comes out is frames again, and has nothing left to scrub.
void fuzz_websocket_scrubber(std::string_view input) {
  gateway::WebSocketScrubber scrubber(short_scrubber());
  std::string out;
  in_pieces(input, [&](std::string_view piece) {
    const Result<std::string> passed = scrubber.pass(piece);
    out += passed.value_or("");
    return passed.has_value();
  });
  require(gateway::WebSocketScrubber(gateway::Scrubber()).pass(out) == out);
}

// However a body is cut into pieces, the same is found in it.
void fuzz_content(std::string_view input) {
  for (const char* type : {"application/json", "multipart/form-data", ""}) {
    net::MessageHead request{.method = "POST", .target = "/", .framing = net::Framing::kChunked};
    request.headers.add("Content-Type", type);
    gateway::ContentScanner whole(request);
    gateway::ContentScanner bytewise(request);
    whole.scan(input);
    for (const char byte : input) bytewise.scan({&byte, 1});
    net::RequestFacts facts;
    whole.report(facts);
    require(!bytewise.report(facts));
  }
}

void fuzz_bodies(std::string_view input) {
  ignore_failure(gateway::find_provider_fetch(input));
  ignore_failure(gateway::find_graphql_mutations(input));
  ignore_failure(gateway::find_tool_calls(input));
  ignore_failure(gateway::read_push(input, input.size() % 2 == 0));
  ignore_failure(gateway::is_fetch_request(input));
}

}  // namespace

std::vector<FuzzTarget> broker_targets() {
  return {
      {"content",
       fuzz_content,
       {R"({"_method":"DELETE","query":"mutation A($a:B){c}"})",
        "a=b&_method=PUT&query=mutation%7B",
        "--b\r\nContent-Disposition: form-data; name=\"_method\"\r\n\r\nDELETE\r\n--b--"}},
      {"credentials",
       fuzz_credentials,
       {"/?code=fake;api_key=a\nauthorization Basic bWU6ZmFrZQ==\nx-own Key fake\nx-api-key Bearer "
        "key\nsec-websocket-protocol api-key.a\nrange bytes=1-2\ncontent-range bytes 0-9/10",
        "/a//b?Action=c\nauthorization AWS4-HMAC-SHA256 Credential=id/1/r/s3/x, SignedHeaders=a;b, "
        "Signature=0\nx-amz-target a.b"}},
      {"body-scrubber",
       fuzz_body_scrubber,
       {"\1data: REAL\n\n", std::string("\2\0\0\0\0\4REAL", 10)}},
      {"websocket-scrubber", fuzz_websocket_scrubber, {"\2\1\2RE\x89\1!\x80\2AL"}},
      {"bodies",
       fuzz_bodies,
       {R"({"tools":[{"type":"web_search","external_web_access":false,"tools":{"parameters":{}}}],"content":[{"source":{"url":"\ud83d"}}],"query":"mutation{a}"})"}},
  };
}

}  // namespace redoubt
