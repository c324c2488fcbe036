#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/result.h"

namespace redoubt::image {

// Told often how far a step has come; a total of 0 is unknown. An error ends the work.
using Progress = std::function<Result<>(std::string_view step, uint64_t done, uint64_t total)>;

}  // namespace redoubt::image
