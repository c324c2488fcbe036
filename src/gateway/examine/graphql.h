#pragma once

#include "base/result.h"

namespace redoubt::gateway {

// Empty where a GraphQL request, or a batch of them, surely has no mutation. Otherwise it names
// every field that could be one.
Result<std::string> find_graphql_mutation(std::string_view json);

}  // namespace redoubt::gateway
