#include "gateway/broker/aws_signature.h"

#include <algorithm>

#include <sodium/crypto_auth_hmacsha256.h>

#include "base/crypto.h"
#include "net/request_target.h"

namespace redoubt::gateway {
namespace {

constexpr std::string_view kAlgorithm = "AWS4-HMAC-SHA256";
constexpr std::string_view kPayloadHeader = "x-amz-content-sha256";
constexpr std::string_view kTokenHeader = "x-amz-security-token";

std::string hmac_sha256(std::string_view key, std::string_view message) {
  const auto bytes_of = [](std::string_view text) {
    return reinterpret_cast<const unsigned char*>(text.data());
  };
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, bytes_of(key), key.size());
  crypto_auth_hmacsha256_update(&state, bytes_of(message), message.size());
  std::string digest(crypto_auth_hmacsha256_BYTES, '\0');
  crypto_auth_hmacsha256_final(&state, reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

// S3 signs an object's key as it is. The others sign a tidied path, escaped a second time.
std::string canonical_path(std::string_view path, const AwsSignature& scope) {
  if (scope.is_for_storage()) return net::encode_escapes(net::decode_escapes(path), "/");
  const std::string tidy = join(split(path, '/'), "/");
  return net::encode_escapes(concat("/", tidy, !tidy.empty() && path.ends_with('/') ? "/" : ""),
                             "/");
}

std::string canonical_query(std::string_view query) {
  std::vector<net::Parameter> parameters =
      net::parse_query(replace_all(std::string(query), "+", "%20"));
  for (auto& [name, value] : parameters) {
    name = net::encode_escapes(name);
    value = net::encode_escapes(value);
  }
  std::ranges::sort(parameters);
  Strings items;
  for (const auto& [name, value] : parameters) items.push_back(concat(name, "=", value));
  return join(items, "&");
}

// The host is always among them, or a server could pass the signature on to another.
Strings headers_to_sign(const net::MessageHead& request, const AwsSignature& scope) {
  Strings names;
  for (const net::Header& header : request.headers) {
    std::string name = lower_case(header.name);
    if (name == "content-length" && request.framing == net::Framing::kChunked) continue;
    if (name == "host" || name.starts_with("x-amz-") ||
        (name != "authorization" && contains(scope.signed_headers, name)))
      names.push_back(std::move(name));
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

std::string canonical_request(const net::MessageHead& request, const AwsSignature& scope,
                              const Strings& names, std::string_view body) {
  const Halves target = cut(request.target, '?');
  std::string text = concat(request.method, "\n", canonical_path(target.before, scope), "\n",
                            canonical_query(target.after), "\n");
  for (const std::string& name : names) {
    Strings values;
    for (const std::string& value : request.headers.values(name))
      values.push_back(join(split(replace_all(value, "\t", " "), ' '), " "));
    text += concat(name, ":", join(values, ","), "\n");
  }
  const Strings declared = request.headers.values(kPayloadHeader);
  return concat(text, "\n", join(names, ";"), "\n",
                declared.empty() ? sha256_hex(body) : declared[0]);
}

}  // namespace

std::optional<AwsSignature> AwsSignature::find(const net::Headers& headers) {
  const Halves value = cut(headers.first("authorization"), ' ');
  if (value.before != kAlgorithm || headers.count("authorization") != 1) return std::nullopt;
  AwsSignature found;
  for (const std::string& item : split(value.after, ',')) {
    const Halves part = cut(trim(item), '=');
    if (part.before == "SignedHeaders") found.signed_headers = split(part.after, ';');
    if (part.before == "Signature") found.signature = part.after;
    if (part.before != "Credential") continue;
    const Strings scope = split(part.after, '/');
    if (scope.size() != 5 || !std::ranges::all_of(scope, net::is_http_token)) return std::nullopt;
    found.key_id = scope[0];
    found.date = scope[1];
    found.region = scope[2];
    found.service = lower_case(scope[3]);
  }
  return found.key_id.empty() ? std::nullopt : std::optional(std::move(found));
}

bool needs_aws_body(const AwsSignature& signature, const net::Headers& headers) {
  const bool takes_files = signature.is_for_storage() || signature.service == "glacier" ||
                           signature.service == "mediastore";
  return !takes_files || headers.values(kPayloadHeader).empty();
}

Strings aws_actions(const net::MessageHead& request, std::string_view body) {
  constexpr size_t kLongestAction = 128;
  Strings actions;
  const auto add = [&](std::string_view action) {
    std::string name(trim(action).substr(0, kLongestAction));
    if (!contains(actions, name)) actions.push_back(std::move(name));
  };
  for (const std::string& target : request.headers.values("x-amz-target"))
    add(target.substr(target.rfind('.') + 1));
  const Halves target = cut(request.target, '?');
  if (const size_t at = target.before.rfind("/operation/"); at != std::string_view::npos)
    add(cut(target.before.substr(at + 1), '/').after);
  for (const std::string_view form : {target.after, body}) {
    for (Halves rest{.after = form};
         !rest.after.empty() && actions.size() <= net::kMaxAwsActions;) {
      rest = cut(rest.after, '&');
      const Halves parameter = cut(rest.before, '=');
      const std::string name =
          lower_case(net::decode_escapes(parameter.before.substr(0, kLongestAction)));
      if (name == "action" || name == "operation") add(net::decode_escapes(parameter.after));
      // S3's directory buckets name their one such action so.
      if (name == "session") add(name);
    }
  }
  return actions;
}

Result<> check_signable(const net::Headers& headers) {
  if (headers.values("x-amz-date").size() != 1)
    return fail("a request that is signed for AWS needs one X-Amz-Date header");
  if (!join(headers.values(kPayloadHeader), "").starts_with("STREAMING-AWS4-")) return {};
  return fail(
      "a body whose chunks are each signed cannot be signed again; turn off chunked encoding or "
      "payload signing in the AWS SDK");
}

std::string sign_for_aws(net::MessageHead& request, const AwsSignature& scope, const AwsKeys& keys,
                         std::string_view body) {
  request.headers.remove(kTokenHeader);
  if (request.framing == net::Framing::kLength)
    request.headers.set("Content-Length", concat(request.length));
  if (!keys.session_token.empty())
    request.headers.add({std::string(kTokenHeader), keys.session_token, true});
  const Strings names = headers_to_sign(request, scope);
  const Strings steps = {scope.date, scope.region, scope.service, "aws4_request"};
  std::string key = "AWS4" + keys.secret;
  for (const std::string& step : steps) key = hmac_sha256(key, step);
  const std::string statement =
      join({std::string(kAlgorithm), join(request.headers.values("x-amz-date"), ""),
            join(steps, "/"), sha256_hex(canonical_request(request, scope, names, body))},
           "\n");
  std::string signature = to_hex(hmac_sha256(key, statement));
  request.headers.remove("authorization");
  request.headers.add({"Authorization",
                       concat(kAlgorithm, " Credential=", keys.id, "/", join(steps, "/"),
                              ", SignedHeaders=", join(names, ";"), ", Signature=", signature),
                       true});
  return signature;
}

}  // namespace redoubt::gateway
