#pragma once

#include "policy/http_request.h"

// A git push, as the policy and a person see it.
namespace redoubt::policy {

// As in a refspec, "*" matches slashes too. Tool names are matched likewise.
bool name_matches(std::string_view pattern, std::string_view name);

// Whether the push is certain to change only refs that match these patterns.
bool stays_within(const net::PushFacts& push, const Strings& patterns);
// Whether the push may change any ref that matches them.
bool may_touch(const net::PushFacts& push, const Strings& patterns);
// Before a large push, git sends one with no commands, to check its authentication.
bool is_probe(const net::PushFacts& push);

Strings ref_names(const net::PushFacts& push);
// "github.com/acme/site.git".
std::string pushed_repository(const HttpRequest& request);
// The same without the host.
std::string repository_path(const HttpRequest& request);
// One line for each ref, as in "update main 3f2a1c..9b7e00", and then the push options.
Strings describe_updates(const net::PushFacts& push);
// "git push to github.com/acme/site: update main 3f2a1c..9b7e00, delete old-ui".
std::string describe_push(const HttpRequest& request);

}  // namespace redoubt::policy
