#pragma once

#include "workspace/worker/review/review.h"

namespace redoubt::workspace {

// The reply to the API's GET diff, as openapi.json describes it.
Result<std::string> listing_json(const Review& review, const DiffRequest& request);

}  // namespace redoubt::workspace
