#include "frontends/cli/table.h"

#include <algorithm>

namespace redoubt::cli {

std::string format_table(const std::vector<Strings>& rows) {
  std::vector<size_t> widths(rows.at(0).size());
  for (const Strings& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Strings& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      line += row[i] + std::string(widths[i] + 2 - row[i].size(), ' ');
    text += concat(trim(line), "\n");
  }
  return text;
}

}  // namespace redoubt::cli
