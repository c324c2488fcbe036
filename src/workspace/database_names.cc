#include "workspace/database_names.h"

namespace redoubt::workspace {

std::string database_of(const std::string& path) {
  for (const std::string_view suffix : kSideSuffixes) {
    if (path.ends_with(suffix)) return path.substr(0, path.size() - suffix.size());
  }
  return path;
}

Strings database_files(const std::string& database) {
  Strings files = {database};
  for (const std::string_view suffix : kSideSuffixes) files.push_back(concat(database, suffix));
  return files;
}

}  // namespace redoubt::workspace
