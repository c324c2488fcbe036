#pragma once

#include <optional>

#include "policy/effect.h"
#include "policy/http_request.h"

namespace redoubt::policy::catalogue {

// The service that a host such as iam.amazonaws.com or ec2.us-east-1.amazonaws.com is the endpoint
// of. Empty for any other host, such as a bucket's or a customer's server.
std::string_view aws_service_at(const net::HostName& host);
// For a request without a signature in its headers, such as a presigned one.
Strings actions_in_query(const HttpRequest& request);

// A request to AWS. Some services name the operation by an action, in a header or a parameter, S3
// names it by a query parameter, and the others by the method and path.
class AwsCall {
 public:
  // Nothing if the request is neither signed for AWS nor sent to one of its endpoints.
  static std::optional<AwsCall> of(const HttpRequest& request, const std::string& method);

  // The names that a rule's `operations` are compared with.
  const Strings& actions() const { return actions_; }
  // Whether it writes at a path that needs an action, without one.
  bool lacks_action() const;

  Effect effect() const;
  bool is_read() const;
  std::string issued_credential() const;

 private:
  AwsCall(const HttpRequest& request, const std::string& method, std::string_view service);

  bool reads(const std::string& action) const;
  Effect effect_of_actions() const;
  Effect effect_of_path() const;

  const HttpRequest& request_;
  const std::string& method_;
  std::string_view service_;
  bool is_customers_api_;  // only hosted by AWS
  bool is_storage_;
  bool is_named_by_action_;
  Strings actions_;
};

}  // namespace redoubt::policy::catalogue
