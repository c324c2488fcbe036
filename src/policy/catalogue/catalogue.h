#pragma once

#include "policy/effect.h"
#include "policy/http_request.h"

// What redoubt knows of well-known APIs. `method` is one that the server may take the request for,
// and `readings` are the paths that it may.
namespace redoubt::policy {

// Why the request cannot be taken back, whoever allowed its host. A git push is judged apart.
Effect irreversible_effect(const HttpRequest& request, const std::string& method,
                           const Strings& readings);

// Whether it surely changes nothing. Until its body has been examined, that is taken on trust.
bool is_read(const HttpRequest& request, const std::string& method, const Strings& readings);

// The credential that it would have the server issue or accept from now on; or nothing.
std::string issued_credential(const HttpRequest& request, const std::string& method,
                              const Strings& readings);

bool is_model_host(const net::HostName& host);
// Such a body is a file or a sound, and holds no instruction to the provider.
bool is_model_upload(const Strings& readings);
bool is_known_graphql(const net::HostName& host, const Strings& readings);
bool is_git_fetch(const std::string& method, const Strings& readings);
bool is_git_push(const std::string& method, const Strings& readings);
// No server can take it for anything else.
bool is_only_git_push(const std::string& method, const Strings& readings);

// For a restriction, which has to hold at servers that ignore case or a final slash.
bool loosely_matches(std::string_view pattern, std::string_view path);

}  // namespace redoubt::policy
