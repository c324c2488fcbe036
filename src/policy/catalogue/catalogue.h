#pragma once

#include <optional>

#include "policy/effect.h"
#include "policy/http_request.h"

// What redoubt knows of well-known APIs. `method` is the request's own or an override, and
// `readings` are those of RequestTarget::readings.
namespace redoubt::policy {

// Why the request is irreversible, or not known to be harmless, whichever rule allowed its host. A
// git push is judged separately. A body that has not been examined yet is assumed to be harmless.
Effect irreversible_effect(const HttpRequest& request, const std::string& method,
                           const Strings& readings);

// The AWS actions or GraphQL mutations that the request names, if any. Nothing if it has some whose
// names cannot be read for certain.
std::optional<Strings> named_operations(const HttpRequest& request, const std::string& method);
// Whether it has mutations, and each does what a harmless call of GitHub's REST API does.
bool has_only_harmless_mutations(const net::RequestFacts& facts);

// Whether the request is certain to change nothing. A body that has not been examined yet is
// assumed to be harmless.
bool is_read(const HttpRequest& request, const std::string& method, const Strings& readings);

// The credential that the request would have the server issue or accept from now on, or an empty
// string.
std::string issued_credential(const HttpRequest& request, const std::string& method,
                              const Strings& readings);

bool is_model_host(const net::HostName& host);
// The body of such a request is a file or audio, and contains no instruction to the provider.
bool is_model_upload(const Strings& readings);
bool is_forge_graphql(const net::HostName& host, const Strings& readings);
// GitLab may be at any host, and under any prefix.
bool may_be_gitlabs_graphql(const Strings& readings);
// At any host: by its path, or by a mutation that it shows.
bool is_graphql(const HttpRequest& request, const Strings& readings);
bool is_git_fetch(const std::string& method, const Strings& readings);
bool is_git_push(const std::string& method, const Strings& readings);
// Whether every reading of the path is a git push.
bool is_only_git_push(const std::string& method, const Strings& readings);

// For deny and ask rules, which must also match at servers that ignore case or a trailing slash.
bool loosely_matches(std::string_view pattern, std::string_view path);

}  // namespace redoubt::policy
