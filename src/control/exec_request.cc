#include "control/exec_request.h"

#include <array>

namespace redoubt::control {

std::string_view end_name(ExecOutcome::End end) {
  constexpr std::array kNames = {"exited", "timeout", "out_of_memory", "not_started",
                                 "sandbox_ended"};
  return kNames.at(static_cast<size_t>(end));
}

}  // namespace redoubt::control
