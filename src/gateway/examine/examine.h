#pragma once

#include "base/result.h"
#include "net/http_message.h"
#include "net/request_facts.h"

namespace redoubt::gateway {

// Of a push, only the commands at its start are read.
constexpr size_t kPushCommandsSize = size_t{2} << 20;

// Adds to the facts what the policy has to know of a body. That it cannot be read is a fact too.
// Only a push may be less than whole.
void examine_body(net::Examination examination, const net::MessageHead& request,
                  std::string_view body, bool is_whole, net::RequestFacts& facts);

// Nothing where the body is not compressed.
Result<std::optional<std::string>> decode_whole(const net::MessageHead& request,
                                                std::string_view body);

net::BodyPreview preview_body(const net::MessageHead& request, std::string_view body,
                              bool is_whole);

}  // namespace redoubt::gateway
