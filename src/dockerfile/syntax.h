#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"

// A Dockerfile's instructions as they are written, for `image build` and `scan`. planner.h gives
// them their meaning.
namespace redoubt::dockerfile {

struct Heredoc {
  std::string name;
  std::string content;       // as written, with the last line feed
  bool expands = true;       // its name has no quotes
  bool strips_tabs = false;  // <<-

  // The content, without the tabs that <<- strips.
  std::string text() const;
};

struct Instruction {
  std::string keyword;  // in upper case
  Strings flags;        // as in --from=a, with their quotes
  std::string text;     // all of it, with its continuation lines joined
  size_t arguments_at = 0;
  std::vector<Heredoc> heredocs;
  size_t line = 0;
  // For each further line, where in `text` it begins. A comment line takes no room there.
  std::vector<size_t> line_starts;

  std::string_view arguments() const { return std::string_view(text).substr(arguments_at); }
  size_t line_at(size_t offset_in_text) const;
};

// It never quotes the file, which may contain secrets.
struct SyntaxFault {
  size_t line = 0;
  std::string message;
  std::string fix;
};

struct Dockerfile {
  char escape = '\\';
  std::string frontend;  // of the syntax directive
  size_t frontend_line = 0;
  std::vector<Instruction> instructions;  // those before the fault, if there is one
  std::optional<SyntaxFault> fault;
};

constexpr size_t kMaxInstructions = 20'000;

// `text` is as decode_text gives it.
Dockerfile parse(std::string_view text);

// The strings of the JSON form. Nothing where the text is not an array of strings.
std::optional<Strings> json_form(std::string_view text);

// The heredoc that a word such as <<-"EOF" opens, without its content.
std::optional<Heredoc> heredoc_opened_by(std::string_view word);

}  // namespace redoubt::dockerfile
