#pragma once

#include <cstdint>
#include <optional>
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

  // `input` includes `cached`. `estimated` stands for what replies did not report, under a cap.
  struct Tokens {
    uint64_t input = 0;
    uint64_t cached = 0;
    uint64_t output = 0;
    uint64_t estimated = 0;
    std::optional<uint64_t> limit;

    uint64_t total() const { return input + output + estimated; }
  };

  // Of unlisted hosts, within the read budget.
  struct Reading {
    uint64_t sites = 0;
    uint64_t requests = 0;
    uint64_t over_budget = 0;  // requests that the budget had no room for
    uint64_t spent_bytes = 0;  // by all that share the budget
    uint64_t budget_bytes = 0;
  };

  Reading reading;
  uint64_t allowed = 0;
  uint64_t refused = 0;
  std::vector<Refusal> refusals;  // the first few different ones
  Notices notices;
  Tokens tokens;
};

}  // namespace redoubt::journal
