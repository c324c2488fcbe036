#pragma once

#include "frontends/cli/command.h"

namespace redoubt::cli {

// The argument that has redoubt print its man page, as the build does.
constexpr const char* kManualRole = "--manual";

// In roff: packaging/redoubt.1.in, with the commands filled in.
std::string manual_page(const std::vector<Command>& commands);

}  // namespace redoubt::cli
