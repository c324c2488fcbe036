#pragma once

#include "policy/decision.h"
#include "policy/http_request.h"

// A secret with a scope, such as a registry's token, is sent in some requests to its host only.
namespace redoubt::policy {

// True for every request where the secret has no scope.
bool is_within_scope(const SecretGrant& secret, const HttpRequest& request);

// A refusal where a request carries a secret outside its scope, whatever the rules allow.
std::optional<Decision> refuse_outside_scope(const Policy& policy, const HttpRequest& request);

}  // namespace redoubt::policy
