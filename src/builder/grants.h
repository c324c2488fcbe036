#pragma once

#include "builder/builder.h"
#include "policy/policy.h"

// What a build may have only by the user's leave.
namespace redoubt::builder {

// Whether one of these grants, each REGISTRY[/PATH], covers REGISTRY/REPOSITORY.
bool may_use_login(const Strings& grants, const std::string& repository);

// Fails, with the flag that would allow it, unless the project may read the image that it names so.
Result<> check_image_use(const image::ImageStore& store, const BuildOptions& options,
                         const std::string& project, const image::Image& image,
                         const std::string& name);

// The policy's part of a RUN's key in the cache: what decides where the step gets its files from.
Strings policy_inputs(const policy::Policy& policy, const std::string& project);

}  // namespace redoubt::builder
