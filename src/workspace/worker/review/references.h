#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The files that a file sources, runs or imports, by its text alone. A mere mention is no
// reference.
namespace redoubt::workspace {

enum class FileSyntax : uint8_t {
  kOpaque,        // it is not read for references
  kShell,         // also direnv's, and the `source` of vim and gdb
  kProgram,       // a shell script unless its name or first line says otherwise
  kSettings,      // JSON, YAML, TOML, or a tool's start-up code
  kInstructions,  // Markdown with @imports
  kNix,
};

struct FileReference {
  // Relative to a directory that the text does not say, unless absolute. It may have a `*`.
  std::string path;
  FileSyntax syntax = FileSyntax::kProgram;
  // It followed an expansion, which may have been the repository's top.
  bool may_start_at_top = false;
};

// Of a file that is held by its name.
FileSyntax syntax_of_held_file(std::string_view path);

std::vector<FileReference> references_in(std::string_view path, FileSyntax syntax,
                                         std::string_view content);

}  // namespace redoubt::workspace
