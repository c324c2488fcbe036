#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

struct SHA256state_st;

namespace redoubt {

class Sha256 {
 public:
  Sha256();
  Sha256(const Sha256&) = delete;
  Sha256& operator=(const Sha256&) = delete;
  ~Sha256();

  void add(std::string_view bytes);
  std::string finish_hex();

 private:
  std::unique_ptr<SHA256state_st> state_;
};

std::string sha256_hex(std::string_view bytes);
// Hashes the whole file, whatever the descriptor's offset.
Result<std::string> sha256_of_file(int fd);
// Only to name objects as git does.
std::string sha1_hex(std::string_view bytes);

std::string random_bytes(size_t count);

std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace redoubt
