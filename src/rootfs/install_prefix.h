#pragma once

#include "rootfs/layout.h"
#include "store/host.h"

namespace redoubt::rootfs {

// In the sandbox's home.
constexpr std::string_view kInstallPrefix = ".installs";

// The host's toolchains are read-only inside. This points `npm install -g`, `pip install --user`,
// `cargo install` and their like at a prefix of the sandbox's own, and puts its programs on PATH.
// A variable that is set already stays. Call it once the toolchains are in the layout.
void add_install_prefix(Layout& layout, Environment& inside, const store::Host& host,
                        const std::string& project);

// Where the mount of a sandbox's home is. Its $HOME may lead there through links.
std::string home_mount_point(const Environment& inside, const store::Host& host);

}  // namespace redoubt::rootfs
