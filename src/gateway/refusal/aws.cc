// AWS has several protocols, and an SDK reads only the one that its service speaks.
#include "gateway/broker/aws_signature.h"
#include "gateway/refusal/dialect.h"

namespace redoubt::gateway::refusal {
namespace {

std::string xml_element(std::string_view name, std::string_view content) {
  return concat("<", name, ">", content, "</", name, ">");
}

std::string xml_text(std::string text) {
  text = replace_all(replace_all(std::move(text), "&", "&amp;"), "<", "&lt;");
  // XML 1.0 cannot have U+FFFE or U+FFFF in any form.
  text = replace_all(replace_all(std::move(text), "\xef\xbf\xbe", "?"), "\xef\xbf\xbf", "?");
  return replace_all(std::move(text), ">", "&gt;");
}

// With a length of two bytes, which is valid for any text that has no more.
std::string cbor_text(std::string_view text) {
  return concat('\x79', static_cast<char>(text.size() >> 8), static_cast<char>(text.size()), text);
}

std::string aws_error_code(const Refusal& refusal) {
  if (refusal.is_denial()) return "AccessDenied";
  return refusal.status >= 500 ? "ServiceUnavailable" : "InvalidRequest";
}

OwnReply as_aws_xml(const Refusal& refusal, std::string_view service) {
  std::string xml = xml_element("Error", xml_element("Code", aws_error_code(refusal)) +
                                             xml_element("Message", xml_text(refusal.text)));
  if (service == "ec2") {
    xml = xml_element("Response", xml_element("Errors", xml));
  } else if (!service.starts_with("s3")) {
    xml = xml_element("ErrorResponse", xml);
  }
  return refusal.reply("application/xml", "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" + xml);
}

OwnReply as_aws_json(const Refusal& refusal) {
  const std::string code = aws_error_code(refusal) + "Exception";
  OwnReply reply = refusal.reply(JsonObject().text("__type", code).text("message", refusal.text));
  reply.head.headers.add("x-amzn-ErrorType", code);
  return reply;
}

OwnReply as_aws_cbor(const Refusal& refusal) {
  constexpr char kMapOfTwo = '\xa2';
  OwnReply reply =
      refusal.reply("application/cbor", concat(kMapOfTwo, cbor_text("__type"),
                                               cbor_text(aws_error_code(refusal) + "Exception"),
                                               cbor_text("message"), cbor_text(refusal.text)));
  reply.head.headers.add("smithy-protocol", "rpc-v2-cbor");
  return reply;
}

// An SDK's request that is not signed, such as a read of a public bucket, has only its host.
std::optional<std::string> aws_service(const Refusal& refusal) {
  const net::Headers& headers = refusal.request.head.headers;
  if (const auto signature = AwsSignature::find(headers)) return signature->service;
  if (!headers.has("amz-sdk-invocation-id") && !headers.has("x-amz-target")) return std::nullopt;
  const std::string host = concat(".", refusal.request.host);
  return has_text(host, ".s3.") || has_text(host, ".s3-") ? "s3" : "";
}

}  // namespace

Wording as_aws(const Refusal& refusal) {
  const std::optional<std::string> service = aws_service(refusal);
  if (!service) return std::nullopt;
  if (refusal.header("smithy-protocol") == "rpc-v2-cbor") return as_aws_cbor(refusal);
  const bool is_query = refusal.header_has("content-type", "application/x-www-form-urlencoded") ||
                        has_text(refusal.request.head.target, "/?Action=");
  const bool is_rest_xml = contains(
      Strings{"s3", "s3express", "s3-outposts", "s3-object-lambda", "route53", "cloudfront"},
      *service);
  return is_query || is_rest_xml ? as_aws_xml(refusal, *service) : as_aws_json(refusal);
}

}  // namespace redoubt::gateway::refusal
