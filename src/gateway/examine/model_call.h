#pragma once

#include "base/result.h"

namespace redoubt::gateway {

// What in a call to a model's API would have the provider reach another site, such as "the tool
// web_fetch"; or nothing. It knows Anthropic's, OpenAI's and Google's forms.
Result<std::string> find_provider_fetch(std::string_view json, std::string_view target = {});

}  // namespace redoubt::gateway
