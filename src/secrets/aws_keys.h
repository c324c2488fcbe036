#pragma once

#include "policy/policy.h"

namespace redoubt::secrets {

// An AWS secret key is of no use without its key id and any session token, so this adds those,
// from the same source and for the same hosts, unless they are granted already.
Result<std::vector<policy::SecretGrant>> with_aws_companions(
    std::vector<policy::SecretGrant> grants);

}  // namespace redoubt::secrets
