#pragma once

#include <cstddef>
#include <utility>

namespace redoubt::gateway {

// Follows the brackets of JSON that comes in pieces, to tell when there is enough to parse.
// It only finds where a document ends: the parser cannot be fed a piece at a time.
class JsonNesting {
 public:
  void take(char byte) {
    if (std::exchange(is_escaped_, false)) return;
    if (byte == '"') is_in_string_ = !is_in_string_;
    is_escaped_ = is_in_string_ && byte == '\\';
    if (is_in_string_) return;
    if (byte == '{' || byte == '[') ++depth_;
    has_begun_ = has_begun_ || depth_ > 0;
    if ((byte == '}' || byte == ']') && depth_ > 0) --depth_;
  }

  bool is_open() const { return depth_ > 0; }
  // Whether an object or an array has begun and ended.
  bool is_closed() const { return depth_ == 0 && has_begun_; }

 private:
  size_t depth_ = 0;
  bool has_begun_ = false;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace redoubt::gateway
