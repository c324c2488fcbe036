#pragma once

#include "builder/observer.h"
#include "client/sandboxes.h"
#include "dockerfile/expansion.h"
#include "image/pull/logins.h"
#include "image/store.h"

// Builds images from Dockerfiles, for any front end. Calls block, and any number may run at once.
// docs/reference/builds.md has the rules.
namespace redoubt::builder {

struct BuildOptions {
  // For the sandbox of each RUN and each download. Its policy, back end, approvals and owner count.
  client::RunRequest sandbox;
  bool uses_cache = true;
  // REGISTRY[/PATH]: the images that may be pulled with a login from `login_sources`.
  Strings logins;
  image::LoginSources login_sources;
  // Stored images that may be used whatever their origin.
  Strings granted_images;
};

struct BuildRequest {
  BuildOptions options;
  std::string context;     // a directory
  std::string dockerfile;  // a path; empty: the context's Dockerfile, or its Containerfile
  std::optional<std::string> dockerfile_content;  // in place of a file
  dockerfile::Variables arguments;
  std::string target;  // empty: the last stage
};

// The image has no name yet, and stays for as long as the cache keeps it. An error is of the kind
// kBadInput if it was found in the request or the Dockerfile.
Result<image::Image> build_image(const client::Sandboxes& sandboxes, const BuildRequest& request,
                                 Observer& observer);

}  // namespace redoubt::builder
