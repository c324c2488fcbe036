#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace redoubt {

struct LinkWalk {
  std::string path;                          // without links
  std::map<std::string, std::string> links;  // those on the way, with their targets
};

// As realpath, but asks `may_visit` before it looks at each step. Nothing where that refuses, a
// step is missing, or there are too many links.
std::optional<LinkWalk> walk_links(const std::string& path,
                                   const std::function<bool(const std::string&)>& may_visit);

}  // namespace redoubt
