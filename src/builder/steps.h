#pragma once

#include "builder/session.h"
#include "builder/worker/messages.h"

// The steps that change files. Each gives the image with the step's layer, or the same image if
// there is nothing to add.
namespace redoubt::builder {

struct StepInputs {
  Session& session;
  const ContextPlace& context;
  // For any origin but the context.
  std::function<ImageRef(const dockerfile::Origin&)> image_of;
  // Called once, as soon as it is known whether the cache has the step.
  std::function<void(bool is_cached)> announce;
};

Result<ImageRef> perform_copy(const StepInputs& inputs, const ImageRef& base,
                              const dockerfile::Copy& copy);
Result<ImageRef> perform_run(const StepInputs& inputs, const ImageRef& base,
                             const dockerfile::Run& run);

}  // namespace redoubt::builder
