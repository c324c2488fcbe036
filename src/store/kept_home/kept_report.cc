#include "store/kept_home/kept_report.h"

#include <algorithm>

#include "base/unicode.h"
#include "base/units.h"

namespace redoubt::store {
namespace {

std::string describe_memory(const Strings& paths) {
  constexpr size_t kMostMemoryNamed = 3;
  Strings names;
  for (const std::string& path : paths) {
    if (names.size() == kMostMemoryNamed) break;
    names.push_back("~/" + shell_word(path));
  }
  if (paths.size() > names.size()) names.push_back(concat(paths.size() - names.size(), " more"));
  return concat("memory (", join(names, ", "), ")");
}

}  // namespace

std::string KeptReport::describe_saved() const {
  Strings parts;
  if (conversation_files > 0) parts.emplace_back("the conversation");
  if (!memory.empty()) parts.push_back(describe_memory(memory));
  if (cache_bytes > 0) parts.push_back(format_bytes(cache_bytes) + " of package caches");
  return join(parts, " and ");
}

std::string KeptReport::describe_waiting() const {
  Strings parts;
  if (!waiting_memory.empty()) parts.push_back(describe_memory(waiting_memory));
  if (has_waiting_caches) parts.emplace_back("package caches");
  return join(parts, " and ");
}

Strings KeptReport::brief_warnings() const {
  constexpr size_t kMostWarnings = 5;
  Strings lines = warnings;
  lines.resize(std::min(lines.size(), kMostWarnings));
  if (warnings.size() > lines.size())
    lines.push_back(concat("and ", warnings.size() - lines.size(), " more such files"));
  return lines;
}

}  // namespace redoubt::store
