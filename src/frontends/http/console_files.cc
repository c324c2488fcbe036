#include "frontends/http/console_files.h"

#include <vector>

#include "base/embedded.h"

namespace redoubt::http {

// Made by src/CMakeLists.txt. It defines console_table(), of names and bytes.
#include "frontends/http/console_files.inc"

namespace {

constexpr std::pair<std::string_view, std::string_view> kConsoleTypes[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".mjs", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
    {".png", "image/png"}};

}  // namespace

std::optional<ConsoleFile> find_console_file(std::string_view path) {
  if (path == "/") path = "/index.html";
  for (const auto& [name, bytes] : console_table()) {
    if (name != path) continue;
    for (const auto& [ending, type] : kConsoleTypes) {
      if (name.ends_with(ending)) return ConsoleFile{type, bytes};
    }
    return ConsoleFile{"application/octet-stream", bytes};
  }
  return std::nullopt;
}

}  // namespace redoubt::http
