#pragma once

#include <string_view>

namespace redoubt::policy::catalogue {

// Whether a GraphQL document has, anywhere, the name of a field by which GitLab gives a credential.
bool names_gitlab_secret(std::string_view document);

}  // namespace redoubt::policy::catalogue
