#pragma once

#include "gateway/authorize/verdict.h"
#include "gateway/broker/aws_signature.h"
#include "gateway/broker/credential_places.h"
#include "gateway/broker/reply_filter.h"

namespace redoubt::gateway {

// The credentials of one request: which it carries and, once it is allowed, the real ones.
class Broker {
 public:
  // `own` are the secrets of the request's host, and `all_placeholders` those of every secret.
  // `form` is the body, where that is a form.
  Broker(const net::MessageHead& request, std::string_view form, const Credentials& own,
         const Strings& all_placeholders);

  // The names of the secrets whose placeholders stand where their values belong.
  const Strings& carried() const { return carried_; }
  // Where it has a credential that is no placeholder; or nothing.
  const std::string& foreign() const { return foreign_; }
  // Where it is signed with a placeholder for an AWS key.
  const std::optional<AwsSignature>& aws_signature() const { return aws_signature_; }

  // Rewrites the request for its server, and gives what takes the values out of the reply. `body`
  // is needed only as needs_aws_body says.
  ReplyRules prepare(net::MessageHead& request, const Verdict& verdict, bool over_tls,
                     std::string_view body, ScrubberCache& scrubbers) const;

 private:
  Strings carried_;
  std::string foreign_;
  std::optional<AwsSignature> aws_signature_;
};

}  // namespace redoubt::gateway
