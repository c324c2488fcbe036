#include "gateway/broker/broker.h"

#include <algorithm>

#include "net/key_shapes.h"

namespace redoubt::gateway {
namespace {

using gateway_protocol::Credential;

const Credential* with_role(const Credentials& credentials, net::SecretRole role) {
  const auto found = std::ranges::find(credentials, role, [](const Credential& secret) {
    return net::role_of(secret.placeholder.name);
  });
  return found == credentials.end() ? nullptr : &*found;
}

std::string value_with_role(const Credentials& credentials, net::SecretRole role) {
  const Credential* found = with_role(credentials, role);
  return found == nullptr || found->values.empty() ? std::string() : found->values[0];
}

}  // namespace

Broker::Broker(const net::MessageHead& request, std::string_view form, const Credentials& own,
               const Strings& all_placeholders) {
  if (own.empty()) return;
  const Credential* key_id = with_role(own, net::SecretRole::kAwsKeyId);
  const auto signature = AwsSignature::find(request.headers);
  if (signature && key_id != nullptr && signature->key_id == key_id->placeholder.text &&
      with_role(own, net::SecretRole::kAwsSigningKey) != nullptr) {
    aws_signature_ = signature;
    carried_.emplace_back(net::kAwsSigningKeyName);
  }
  for (const CredentialPlace& place : find_credentials(request, form, own)) {
    if (place.secret != nullptr) {
      if (!contains(carried_, place.secret->placeholder.name))
        carried_.push_back(place.secret->placeholder.name);
      continue;
    }
    const bool is_our_signature =
        aws_signature_ && place.value == request.headers.first("authorization");
    // A URL that was signed inside has the key id's placeholder before its scope.
    const bool is_worthless =
        contains(all_placeholders, place.value) ||
        (key_id != nullptr && cut(place.value, '/').before == key_id->placeholder.text &&
         place.description.ends_with("x-amz-credential"));
    if (!is_our_signature && !is_worthless && foreign_.empty()) foreign_ = place.description;
  }
}

ReplyRules Broker::prepare(net::MessageHead& request, const Verdict& verdict, bool over_tls,
                           std::string_view body, ScrubberCache& scrubbers) const {
  const Credentials& secrets = verdict.access->credentials;
  if (secrets.empty()) return {};
  // A cookie can be a login, and nothing tells whose.
  if (!verdict.allows_foreign) request.headers.remove("cookie");
  // The size of a compressed reply would tell how much of a guess it has in common with a secret.
  for (const std::string_view name : {"grpc-accept-encoding", "connect-accept-encoding"}) {
    if (request.headers.has(name)) request.headers.set(name, "identity");
  }
  request.headers.set("Accept-Encoding", "identity");
  request.headers.remove("sec-websocket-extensions");

  ReplyRules rules{.scrubber = scrubbers.for_credentials(secrets),
                   .carries_secret = over_tls && !carried_.empty(),
                   .keeps_cookies = verdict.allows_foreign,
                   .is_stored_file = aws_signature_ && aws_signature_->is_for_storage()};
  if (!rules.is_stored_file) rules.range = WideRange::widen(request, rules.scrubber.longest());
  if (!over_tls) return rules;
  for (const auto& [sent, inside] : put_in_tokens(request, secrets))
    rules.scrubber.add(sent, inside);
  if (aws_signature_) {
    using enum net::SecretRole;
    const AwsKeys keys{value_with_role(secrets, kAwsKeyId),
                       value_with_role(secrets, kAwsSigningKey),
                       value_with_role(secrets, kAwsSessionToken)};
    rules.scrubber.add(sign_for_aws(request, *aws_signature_, keys, body),
                       aws_signature_->signature);
  }
  return rules;
}

}  // namespace redoubt::gateway
