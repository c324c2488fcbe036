#pragma once

#include "base/result.h"
#include "net/http_message.h"

// The gateway's own replies, each in the protocol of its client, since most clients show an error
// only if it has the shape that their usual server gives it. All of this is pure.
namespace redoubt::gateway {

struct RefusedRequest {
  const net::MessageHead& head;
  std::string_view host;
  std::string_view body;  // as much of its start as has been read
};

struct OwnReply {
  net::MessageHead head;
  std::string body;  // none is to be sent where the head's framing says so
};

int own_status(const Error& error);

// How much of a denied request's body has to be read before it is answered.
enum class BodyNeed : uint8_t {
  kNone,
  kMessage,       // the reply quotes the id in it
  kStartAndRest,  // the reply depends on its start, and is not read until all has been sent
};
BodyNeed body_need(const net::MessageHead& request);

OwnReply word_refusal(const RefusedRequest& request, const Error& error);

}  // namespace redoubt::gateway
