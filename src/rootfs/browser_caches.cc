#include "rootfs/browser_caches.h"

#include <dirent.h>

#include "base/directory.h"
#include "base/path.h"

namespace redoubt::rootfs {
namespace {

Strings directories_in(const std::string& directory) {
  Strings paths;
  const auto entries = Directory::open(directory).and_then(&Directory::entries);
  for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>())) {
    if (entry.type == DT_DIR) paths.push_back(join_path(directory, entry.name));
  }
  return paths;
}

// NAME-REVISION. Its MCP server and its CLI keep profiles, with their cookies, beside these.
Strings playwright_browsers(const std::string& cache) {
  Strings browsers = directories_in(cache);
  std::erase_if(browsers, [](const std::string& path) {
    return !is_regular_file(path + "/INSTALLATION_COMPLETE");
  });
  return browsers;
}

// NAME/PLATFORM-VERSION for Puppeteer, and NAME/PLATFORM/VERSION for Selenium.
Strings browsers_by_platform(const std::string& cache) {
  Strings browsers;
  for (const std::string& browser : directories_in(cache)) {
    for (const std::string& platform : directories_in(browser)) {
      const std::string name = base_name(platform);
      if (name == "linux64" || name == "linux-arm64") {
        for (std::string& version : directories_in(platform))
          browsers.push_back(std::move(version));
      } else if (name.starts_with("linux-") || name.starts_with("linux_arm-")) {
        browsers.push_back(platform);
      }
    }
  }
  return browsers;
}

// VERSION/Cypress. It has to write binary_state.json beside that.
Strings cypress_browsers(const std::string& cache) {
  Strings browsers;
  for (const std::string& version : directories_in(cache)) {
    if (is_regular_file(version + "/Cypress/Cypress")) browsers.push_back(version + "/Cypress");
  }
  return browsers;
}

struct BrowserTool {
  const char* variable;
  const char* name_in_cache;
  bool obeys_xdg;
  Strings (*find)(const std::string& cache);
};

constexpr BrowserTool kBrowserTools[] = {
    {"PLAYWRIGHT_BROWSERS_PATH", "ms-playwright", true, playwright_browsers},
    {"PUPPETEER_CACHE_DIR", "puppeteer", false, browsers_by_platform},
    {"CYPRESS_CACHE_FOLDER", "Cypress", true, cypress_browsers},
    {"SE_CACHE_PATH", "selenium", false, browsers_by_platform}};

}  // namespace

std::vector<BrowserCache> find_browser_caches(const store::Host& host) {
  std::vector<BrowserCache> caches;
  caches.reserve(std::size(kBrowserTools));
  for (const BrowserTool& tool : kBrowserTools) {
    const std::string usual = concat(host.home, "/.cache/", tool.name_in_cache);
    std::string directory = variable(host.environment, tool.variable);
    if (directory.empty()) {
      directory = tool.obeys_xdg ? join_path(host.directory_from("XDG_CACHE_HOME", ".cache"),
                                             tool.name_in_cache)
                                 : usual;
    }
    caches.push_back({.variable = tool.variable,
                      .directory = directory,
                      .is_default = directory == usual,
                      .browsers = directory.starts_with('/') ? tool.find(directory) : Strings()});
  }
  return caches;
}

}  // namespace redoubt::rootfs
