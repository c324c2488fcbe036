#pragma once

#include "base/result.h"
#include "net/request_facts.h"

namespace redoubt::gateway {

// Has no finding where a GraphQL request, or a batch of them, surely has no mutation. Otherwise the
// finding names every field that could be one.
Result<net::GraphQlFacts> find_graphql_mutations(std::string_view json);

}  // namespace redoubt::gateway
