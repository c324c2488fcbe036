#pragma once

#include <string>

#include "base/text.h"

namespace redoubt::workspace {

// The way that the kernel takes along a path on the host. All paths here are absolute.
struct Route {
  Strings links;   // each one that is followed, to a directory or a file
  Strings passed;  // every other entry on the way, which a link could take the place of
  std::string end;
};

// As realpath, for a path whose end may not exist yet.
Route trace_route(const std::string& absolute);

}  // namespace redoubt::workspace
