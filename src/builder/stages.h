#pragma once

#include "builder/project_files.h"

namespace redoubt::builder {

// The stored image of that name, which is pulled if there is none.
Result<ImageRef> obtain_image(Session& session, const std::string& name);

Result<ImageRef> build_stages(Session& session, const BuildFiles& files,
                              const dockerfile::Variables& arguments, const std::string& target);

// An image of these files with this configuration. The same two give the same image for as long as
// the cache has it.
Result<ImageRef> configure_image(Session& session, const ImageRef& files,
                                 const image::ImageConfig& config, const std::string& created_by);

}  // namespace redoubt::builder
