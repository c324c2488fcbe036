#pragma once

#include <vector>

#include "backend/backend.h"

namespace redoubt::backend {

struct Streams {
  StreamEnds outer;
  std::vector<Fd> inner;  // the command's 0, 1 and 2, and then the terminal if there is one
};

// Nothing that the user's shell had open goes in: a descriptor of a host file
// could be reopened through /proc with wider access, and one of a directory is a way out.
Result<Streams> make_streams(const StreamPlan& plan, const Directory& root);

}  // namespace redoubt::backend
