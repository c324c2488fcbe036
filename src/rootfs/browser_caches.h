#pragma once

#include <string>
#include <vector>

#include "store/host.h"

namespace redoubt::rootfs {

// Where Playwright, Puppeteer, Cypress or Selenium keeps the browsers that it has downloaded.
struct BrowserCache {
  std::string variable;  // by which the tool is told of `directory`
  std::string directory;
  bool is_default = false;  // the tool finds it inside without the variable
  // Each browser is mounted separately, so that the cache stays writable and the browser profiles
  // in it stay outside.
  Strings browsers;
};

std::vector<BrowserCache> find_browser_caches(const store::Host& host);

}  // namespace redoubt::rootfs
