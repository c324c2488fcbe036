#include "workspace/route.h"

#include "base/file.h"
#include "base/path.h"

namespace redoubt::workspace {
namespace {

constexpr size_t kMaxLinks = 40;  // as in the kernel

void follow(const std::string& path, Route& route) {
  if (path.starts_with('/')) route.end = "/";
  for (const std::string& name : split(path, '/')) {
    std::string next = absolute_path(route.end, name);
    const auto target = read_link(-1, next);
    if (target && route.links.size() < kMaxLinks) {
      route.links.push_back(std::move(next));
      follow(*target, route);
    } else {
      route.passed.push_back(next);
      route.end = std::move(next);
    }
  }
}

}  // namespace

Route trace_route(const std::string& absolute) {
  Route route;
  follow(absolute, route);
  return route;
}

}  // namespace redoubt::workspace
