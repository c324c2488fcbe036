#include "image/unpack/workers.h"

#include "confine/worker.h"

namespace redoubt::image {

int run_worker(const char* process_name, Result<> (*serve)(ipc::Channel& parent)) {
  ipc::Channel parent = confine::begin_worker(process_name);
  const Result<> served = serve(parent);
  if (!served) ignore_failure(tell(parent, ipc::Failed::from(served.error())));
  return served ? 0 : 1;
}

}  // namespace redoubt::image
