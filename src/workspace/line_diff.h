#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace redoubt::workspace {

struct LineDiff {
  std::string hunks;  // in unified form, with three lines of context
  size_t added = 0;
  size_t removed = 0;
};

LineDiff diff_lines(std::string_view before, std::string_view after);
// A mark for each line: ' ' kept, '-' removed or '+' added.
std::string edit_script(std::string_view before, std::string_view after);

}  // namespace redoubt::workspace
