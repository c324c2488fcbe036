#pragma once

#include "frontends/http/api/call.h"
#include "workspace/review/review.h"

namespace redoubt::http {

// A review as the Diff of openapi.json, in the form that the call's query asks for.
Result<JsonObject> diff_reply(ApiCall& call, const workspace::Review& review, const Strings& paths);

}  // namespace redoubt::http
