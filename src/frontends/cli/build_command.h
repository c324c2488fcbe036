#pragma once

#include "builder/devcontainer.h"
#include "frontends/cli/arguments.h"

// `image build`, and the --devcontainer of `run` and `create`.
namespace redoubt::cli {

// Those of `image build`, less the options that other actions of `image` have too.
std::vector<Option> build_options();
Result<int> build(const store::Host& host, const store::State& state, const Arguments& arguments);

// The options that --devcontainer brings, followed by a command's own.
std::vector<Option> with_devcontainer_options(const std::vector<Option>& own);
// With --devcontainer, fits the request to it. The result has to last until the sandbox starts.
Result<std::optional<builder::Devcontainer>> use_devcontainer(const client::Sandboxes& sandboxes,
                                                              const Arguments& arguments,
                                                              client::RunRequest& request);

image::LoginSources login_sources(const store::Host& host);

}  // namespace redoubt::cli
