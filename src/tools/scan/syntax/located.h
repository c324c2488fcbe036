#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace redoubt::scan {

constexpr size_t kMaxFileBytes = 8 * kMiB;

// A word or a value, and the line where it was written.
struct Word {
  std::string text;
  size_t line = 0;
};
using Words = std::vector<Word>;

// Why a file could not be read to its end. It never quotes the file, which may contain secrets.
struct Fault {
  size_t line = 0;
  std::string message;
  std::string fix;
};

// Whether `word` is among the words of a list that has one space between each two.
bool is_one_of(std::string_view word, std::string_view list);
// Whether any word of such a list is a part of `text`.
bool has_any_of(std::string_view text, std::string_view list);

// Empty lines too, so that an index is a line's number less one.
std::vector<std::string_view> lines_of(std::string_view text);

// "true", "yes", "on" and "1", in any case.
bool is_true(std::string_view text);

}  // namespace redoubt::scan
