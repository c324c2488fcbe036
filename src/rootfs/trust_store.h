#pragma once

#include <string>

#include "base/directory.h"
#include "base/process.h"
#include "image/store.h"
#include "rootfs/layout.h"

namespace redoubt::rootfs {

// Makes the programs inside trust the gateway's CA as well as the system's roots. The settings for
// Java and certifi are intrusive, so they are added only where there is a network to use.
Result<> add_trust_store(Layout& layout, Environment& environment, const Directory& state,
                         bool has_network);

// The same with an image's roots in place of the host's, as files that the sandbox may change.
// With `is_root` its bundles keep what it has added to them.
Result<> add_image_trust_store(Layout& layout, Environment& environment, const Directory& state,
                               bool has_network, const image::Image& image, bool is_root);
// Whether it is one of those below, or one that gets a setting for the roots beside its others.
bool is_set_for_trust(std::string_view name);
// Whether it is one that tells programs where the roots are.
bool is_trust_variable(std::string_view name);

}  // namespace redoubt::rootfs
