#pragma once

#include "base/process.h"
#include "rootfs/layout.h"

// Without --root, `sudo` is a script that tells the agent what to ask its user for.
namespace redoubt::rootfs {

constexpr const char* kUsualSudo = "/usr/bin/sudo";

// Covers the host's sudo. Where there is none, the script goes at the end of PATH.
void add_sudo_advice(Layout& layout, Environment& inside);
// For an image that has sudo.
void add_sudo_advice_to_image(Layout& layout);

}  // namespace redoubt::rootfs
