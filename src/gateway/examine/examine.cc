#include "gateway/examine/examine.h"

#include "base/crypto.h"
#include "gateway/examine/git_request.h"
#include "gateway/examine/graphql.h"
#include "gateway/examine/model_call.h"
#include "gateway/examine/tool_calls.h"
#include "gateway/limits.h"
#include "net/content_decoder.h"
#include "net/request_target.h"

namespace redoubt::gateway {
namespace {

// Stops once it has more than `most`.
Result<std::string> decode(net::ContentDecoder& decoder, std::string_view body, size_t most) {
  std::string text;
  for (std::string_view piece; text.size() <= most && !(piece = TRY(decoder.decode(body))).empty();)
    text += piece;
  return text;
}

Result<std::string> decode_start(const net::MessageHead& request, std::string_view body,
                                 size_t most) {
  const auto decoder = TRY(net::ContentDecoder::create(request.headers.tokens("content-encoding")));
  return decoder ? decode(*decoder, body, most) : std::string(body.substr(0, most + 1));
}

// The server has to read the same JSON as we do, and no form or other character set in it.
Result<> check_declared_as_json(const net::MessageHead& request) {
  std::string type = lower_case(join(request.headers.values("content-type"), ","));
  std::erase_if(type, [](char byte) { return byte == ' ' || byte == '"'; });
  if (type != "application/json" && type != "application/json;charset=utf-8")
    return fail("its Content-Type is not application/json");
  return {};
}

std::string as_unchecked(const Error& error) {
  return concat("a request that cannot be checked (", error.message, ")");
}

Result<net::GraphQlFacts> find_mutations(const net::MessageHead& request, std::string_view body) {
  // Clients add these for logs, or as a key. Any other parameter could take the body's place.
  constexpr std::string_view kLabels[] = {"operationname", "opname",  "op",
                                          "key",           "api_key", "apikey"};
  TRY(check_declared_as_json(request));
  bool has_only_labels = true;
  net::for_each_parameter(cut(request.target, '?').after,
                          [&](const std::string& name, std::string_view) {
                            has_only_labels = has_only_labels && contains(kLabels, name);
                          });
  if (!has_only_labels) return fail("its URL has a query too");
  const auto decoded = TRY(decode_whole(request, body));
  return find_graphql_mutations(decoded ? std::string_view(*decoded) : body);
}

Result<std::string> find(net::Examination examination, const net::MessageHead& request,
                         std::string_view body) {
  if (examination == net::Examination::kModelCall && body.empty()) return std::string();
  if (examination != net::Examination::kGitFetch) TRY(check_declared_as_json(request));
  const auto decoded = TRY(decode_whole(request, body));
  if (decoded) body = *decoded;
  if (examination == net::Examination::kModelCall) return find_provider_fetch(body, request.target);
  return is_fetch_request(body) ? "" : "a body that is not git's";
}

// A server may ignore the coding. Only gzip's bytes cannot be commands as they stand.
net::PushFacts find_push(const net::MessageHead& request, std::string_view body, bool is_whole) {
  const Strings codings = request.headers.tokens("content-encoding");
  if (!codings.empty() && (codings != Strings{"gzip"} || !body.starts_with("\x1f\x8b"))) return {};
  const std::string start = decode_start(request, body, kPushCommandsSize).value_or("");
  return read_push(start, is_whole && start.size() <= kPushCommandsSize);
}

std::vector<net::ToolCall> find_calls(const net::MessageHead& request, std::string_view body) {
  if (has_odd_charset(request.headers)) return {net::ToolCall()};
  std::vector<net::ToolCall> as_sent = find_tool_calls(body);
  const auto decoded = decode_whole(request, body);
  if (!decoded) return {net::ToolCall()};
  if (!*decoded) return as_sent;
  return as_sent.empty() ? find_tool_calls(**decoded) : std::vector{net::ToolCall()};
}

}  // namespace

Result<std::optional<std::string>> decode_whole(const net::MessageHead& request,
                                                std::string_view body) {
  const auto decoder = TRY(net::ContentDecoder::create(request.headers.tokens("content-encoding")));
  if (!decoder) return std::nullopt;
  std::string text = TRY(decode(*decoder, body, kMaxBufferedBodySize));
  if (text.size() > kMaxBufferedBodySize) return fail("it is too large");
  TRY(decoder->finish());
  return text;
}

void examine_body(net::Examination examination, const net::MessageHead& request,
                  std::string_view body, bool is_whole, net::RequestFacts& facts) {
  if (examination == net::Examination::kGitPush) {
    facts.push = find_push(request, body, is_whole);
  } else if (examination == net::Examination::kToolCalls) {
    facts.tool_calls = find_calls(request, body);
  } else if (examination == net::Examination::kGraphQl) {
    const Result<net::GraphQlFacts> found = find_mutations(request, body);
    facts.graphql =
        found ? *found
              : net::GraphQlFacts{.finding = as_unchecked(found.error()), .is_unchecked = true};
  } else if (facts.finding.empty()) {
    const Result<std::string> found = find(examination, request, body);
    facts.finding = found ? *found : as_unchecked(found.error());
  }
}

net::BodyPreview preview_body(const net::MessageHead& request, std::string_view body,
                              bool is_whole) {
  const std::string start = decode_start(request, body, net::kMaxPreviewSize)
                                .value_or(std::string(body.substr(0, net::kMaxPreviewSize)));
  return {.is_taken = true,
          .start = start.substr(0, net::kMaxPreviewSize),
          .size = body.size(),
          .sha256 = is_whole ? sha256_hex(body) : ""};
}

}  // namespace redoubt::gateway
