#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "journal/record.h"

namespace redoubt::journal {

// Reads a journal a line at a time, in flat memory. It may be called again as the file grows.
class JournalReader {
 public:
  // `offset` is where a line begins.
  static Result<JournalReader> open(const Directory& state, const std::string& id,
                                    off_t offset = 0);

  // The next whole line, without its line feed. It is valid until the next call.
  Result<std::optional<std::string_view>> next();
  // Once there is no next line: what follows the last.
  std::string_view unfinished_line() const { return std::string_view(buffer_).substr(consumed_); }

 private:
  explicit JournalReader(Fd file) : file_(std::move(file)) {}

  Fd file_;
  std::string buffer_;
  size_t consumed_ = 0;
  bool version_checked_ = false;
};

}  // namespace redoubt::journal
