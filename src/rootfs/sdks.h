#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/text.h"

// SDKs that do not have the shape PREFIX/bin, and the variables that say where an SDK is.
namespace redoubt::rootfs {

// The names in `root` that are the SDK's code, or none where it is not such an SDK.
std::span<const std::string_view> sdk_parts(const std::string& root);

bool names_an_sdk_root(std::string_view variable);

// The packages of .NET's global tools, where this directory contains the programs that start them.
Strings dotnet_tool_packages(const std::string& directory);

}  // namespace redoubt::rootfs
