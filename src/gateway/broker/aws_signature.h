#pragma once

#include <optional>

#include "base/result.h"
#include "net/http_message.h"
#include "net/request_facts.h"

// AWS Signature Version 4. A sandbox signs with placeholders, and the gateway signs again.
namespace redoubt::gateway {

// The Authorization header of a signed request.
struct AwsSignature {
  std::string key_id;
  std::string date;
  std::string region;
  std::string service;
  Strings signed_headers;
  std::string signature;

  bool is_for_storage() const { return service.starts_with("s3"); }

  // Nothing where the request has no such header, or more than one.
  static std::optional<AwsSignature> find(const net::Headers& headers);
};

// Whether the body has to be read first: for its hash, or for the action that it names.
bool needs_aws_body(const AwsSignature& signature, const net::Headers& headers);

// The actions that the URL, the X-Amz-Target header or the body, as a form, names. It stops once it
// has too many.
Strings aws_actions(const net::MessageHead& request, std::string_view body);

// Refuses the forms of request that cannot be signed again.
Result<> check_signable(const net::Headers& headers);

struct AwsKeys {
  std::string id;
  std::string secret;
  std::string session_token;
};

// Signs the request as it now is, for the same service, region and time, and gives the signature.
std::string sign_for_aws(net::MessageHead& request, const AwsSignature& scope, const AwsKeys& keys,
                         std::string_view body);

}  // namespace redoubt::gateway
