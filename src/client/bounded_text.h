#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace redoubt::client {

// The beginning and the end of a stream of any length.
class BoundedText {
 public:
  explicit BoundedText(size_t limit) : half_(limit / 2) {}

  void add(std::string_view bytes);
  bool is_cut() const { return total_ > 2 * half_; }
  // With a line that says how much is left out in between.
  std::string str() const;

 private:
  size_t half_;
  std::string head_;
  std::string tail_;
  uint64_t total_ = 0;
};

// Less the part of a character that a cut has left at its end.
std::string_view whole_characters(std::string_view text);

}  // namespace redoubt::client
