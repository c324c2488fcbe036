#pragma once

#include <cstdlib>
#include <functional>
#include <vector>

#include "base/text.h"

namespace redoubt {

// Something that reads bytes of a sandbox or a server, with what must hold of its result.
struct FuzzTarget {
  std::string_view name;
  void (*run)(std::string_view input);
  Strings seeds;
};

std::vector<FuzzTarget> protocol_targets();
std::vector<FuzzTarget> broker_targets();
std::vector<FuzzTarget> observer_targets();
std::vector<FuzzTarget> link_targets();
std::vector<FuzzTarget> text_targets();
std::vector<FuzzTarget> live_targets();
std::vector<FuzzTarget> scan_targets();
std::vector<FuzzTarget> build_targets();
std::vector<FuzzTarget> image_targets();
std::vector<FuzzTarget> microvm_targets();
std::vector<FuzzTarget> server_targets();
std::vector<FuzzTarget> workspace_targets();

inline void require(bool holds) {
  if (!holds) std::abort();
}

// The first byte chooses the size of the pieces that the rest comes in.
inline void in_pieces(std::string_view input, const std::function<bool(std::string_view)>& take) {
  if (input.empty()) return;
  const size_t size = 1 + static_cast<unsigned char>(input[0]);
  for (size_t at = 1; at < input.size() && take(input.substr(at, size));) at += size;
}

}  // namespace redoubt
