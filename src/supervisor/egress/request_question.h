#pragma once

#include "approvals/question.h"
#include "policy/http_request.h"

// What a person is asked about network traffic.
namespace redoubt::supervisor {

approvals::Question request_question(const policy::HttpRequest& request, bool over_tls,
                                     const policy::Decision& decision, const Strings& secrets,
                                     const net::BodyPreview& body);
approvals::Question tunnel_question(const policy::Endpoint& destination,
                                    const policy::Decision& decision);

}  // namespace redoubt::supervisor
