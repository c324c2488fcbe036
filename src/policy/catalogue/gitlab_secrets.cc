#include "policy/catalogue/gitlab_secrets.h"

#include <algorithm>

#include "base/text.h"

namespace redoubt::policy::catalogue {
namespace {

// The twins of the REST calls in issuing.cc.
constexpr std::string_view kSecretFields[] = {"ciVariables",
                                              "pipelineTriggers",
                                              "pipelineTriggerCreate",
                                              "pipelineTriggerUpdate",
                                              "ephemeralAuthenticationToken",
                                              "runnersRegistrationTokenReset",
                                              "clusterAgentTokenCreate",
                                              "personalAccessTokenCreate",
                                              "personalAccessTokenRotate"};

}  // namespace

bool names_gitlab_secret(std::string_view document) {
  return std::ranges::any_of(kSecretFields,
                             [&](std::string_view field) { return has_text(document, field); });
}

}  // namespace redoubt::policy::catalogue
