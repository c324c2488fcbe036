#pragma once

#include <string>

#include "rootfs/layout.h"
#include "store/fact_cache.h"
#include "store/host.h"

namespace redoubt::rootfs {

// Gives git the user's name and the settings that decide what `git status` says. Helpers, URL
// rewrites, headers, aliases and signing keys stay outside. `more` is added as it is.
void add_git_settings(Layout& layout, const store::Host& host, const store::FactCache& facts,
                      const std::string& project, const std::string& more = {});

// The sandbox has no signing key, and only variables outrank a repository's own settings.
void turn_off_signing(Environment& inside, const std::string& project);

}  // namespace redoubt::rootfs
