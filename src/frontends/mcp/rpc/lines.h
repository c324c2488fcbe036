#pragma once

#include <functional>

#include "base/text.h"

// The stdio transport: one message a line.
namespace redoubt::mcp {

// Cuts a stream into lines.
class LineSplitter {
 public:
  struct Handlers {
    std::function<void(std::string_view)> on_line;  // never a blank one
    // With its beginning, once for each line that passes the limit. The rest is skipped.
    std::function<void(std::string_view)> on_too_long;
    std::function<void()> on_end;
  };
  LineSplitter(size_t limit, Handlers handlers) : limit_(limit), handlers_(std::move(handlers)) {}

  void add(std::string_view bytes);
  void end();

 private:
  void take(std::string_view piece, bool ends_line);

  size_t limit_;
  Handlers handlers_;
  std::string line_;
  bool is_skipping_ = false;
};

}  // namespace redoubt::mcp
