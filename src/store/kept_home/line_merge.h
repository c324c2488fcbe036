#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace redoubt::store {

// By its name: whether a file is a list of lines, such as a transcript, a history or notes.
bool is_line_file(std::string_view path);

// A three-way merge that has no conflicts: it has the lines that either side added, the stored
// side's first, and lacks those that either removed. What both added at one place is there once, so
// merging the same side again changes nothing. Nothing where a side is binary or has too many
// lines.
std::optional<std::string> merge_lines(std::string_view base, std::string_view stored,
                                       std::string_view own);

}  // namespace redoubt::store
