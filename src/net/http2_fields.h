#pragma once

#include "base/result.h"
#include "net/http_message.h"

// Between the fields of an HTTP/2 message, which nghttp2 has checked, and a MessageHead.
namespace redoubt::net {

// `has_body` is false where the stream ended with these fields.
Result<MessageHead> head_from_fields(Headers fields, bool has_body);

Headers fields_from_head(MessageHead head, bool over_tls);
// In lower case, and without those that HTTP/2 forbids.
Headers regular_fields(Headers headers);

}  // namespace redoubt::net
