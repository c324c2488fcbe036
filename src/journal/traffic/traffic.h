#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "journal/traffic/notices.h"

namespace redoubt::journal {

// What a run asked of the network, for its summary.
struct Traffic {
  struct Refusal {
    std::string reason;
    std::string remedy;
    uint64_t count = 0;
  };

  uint64_t allowed = 0;
  uint64_t refused = 0;
  std::vector<Refusal> refusals;  // the first few different ones
  Notices notices;
};

}  // namespace redoubt::journal
