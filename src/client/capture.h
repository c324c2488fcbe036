#pragma once

#include "client/bounded_text.h"
#include "client/execution.h"

namespace redoubt::client {

struct CapturedCommand {
  ExecOutcome outcome;
  BoundedText output;
  BoundedText errors;
};

// Gives a command its whole input and waits for its end. Keeps up to `limit` bytes of each output
// stream; the command may write any amount.
Result<CapturedCommand> capture(Execution& execution, std::string_view input, size_t limit);

}  // namespace redoubt::client
