#pragma once

#include <optional>
#include <string_view>

namespace redoubt::http {

struct ConsoleFile {
  std::string_view type;
  std::string_view bytes;
};

// The files of server/console/, which are built into the program. "/" is index.html.
std::optional<ConsoleFile> find_console_file(std::string_view path);

}  // namespace redoubt::http
