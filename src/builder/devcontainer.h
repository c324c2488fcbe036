#pragma once

#include "builder/builder.h"

namespace redoubt::builder {

struct Devcontainer {
  client::RunRequest request;  // the one that was given, with an image, a user and a setup script
  image::Image image;          // keep this until the sandbox has started
};

// Builds or pulls what the devcontainer.json of the request's project asks for, unless the request
// names a kept sandbox. `file` chooses among several; empty: the usual places.
Result<Devcontainer> prepare_devcontainer(const client::Sandboxes& sandboxes,
                                          const BuildOptions& options, const std::string& file,
                                          Observer& observer);

}  // namespace redoubt::builder
