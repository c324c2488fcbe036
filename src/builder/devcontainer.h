#pragma once

#include "builder/builder.h"

namespace redoubt::builder {

struct Devcontainer {
  client::RunRequest request;  // the one that was given, with an image, a user and a setup script
  // Keep these two until the sandbox has started.
  image::Image image;
  std::optional<image::ImageDraft> budgets;  // which it shares with its build
};

// Builds or pulls what the devcontainer.json of the request's project asks for, unless the request
// names a kept sandbox. `file` chooses among several; empty: the usual places.
Result<Devcontainer> prepare_devcontainer(const client::Sandboxes& sandboxes,
                                          const BuildOptions& options, const std::string& file,
                                          Observer& observer);

}  // namespace redoubt::builder
