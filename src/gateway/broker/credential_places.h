#pragma once

#include "ipc/gateway_messages.h"
#include "net/http_message.h"

// Where in a request a credential belongs. Anywhere else a server might store the value or show it,
// so there a placeholder stays what it is.
namespace redoubt::gateway {

// One credential in a request.
struct CredentialPlace {
  std::string description;  // "the x-api-key header"
  std::string value;
  // The secret whose placeholder it is and whose value belongs there; or null.
  const gateway_protocol::Credential* secret = nullptr;
};

using Credentials = std::vector<gateway_protocol::Credential>;

// `own` are the secrets of the request's host. A signature for AWS is not looked into. `form` is
// the body where that is one; no value goes there.
std::vector<CredentialPlace> find_credentials(const net::MessageHead& request,
                                              std::string_view form, const Credentials& own);

// Of each value that is sent in another form than its own: that, and what the sandbox had there.
using SentForms = std::vector<std::pair<std::string, std::string>>;

// Puts the real values into those places where the placeholders are.
SentForms put_in_tokens(net::MessageHead& request, const Credentials& own);

}  // namespace redoubt::gateway
