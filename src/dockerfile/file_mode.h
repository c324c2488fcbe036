#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>

namespace redoubt::dockerfile {

// Applies the value of --chmod, such as 755 or u=rwX,go-w. Nothing where it is not one.
std::optional<mode_t> changed_mode(std::string_view change, mode_t mode, bool is_directory);

}  // namespace redoubt::dockerfile
