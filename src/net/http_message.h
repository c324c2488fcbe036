#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace redoubt::net {

struct Header {
  std::string name;
  std::string value;
  bool is_secret = false;  // it is not to be compressed along with anything else
};

// In the order and spelling in which they arrived. Names are compared without case.
class Headers {
 public:
  void add(std::string_view name, std::string_view value);
  void add(Header header) { fields_.push_back(std::move(header)); }
  void set(std::string_view name, std::string_view value);
  void remove(std::string_view name);
  template <typename Predicate>
  void remove_if(Predicate matches) {
    std::erase_if(fields_, matches);
  }

  size_t count(std::string_view name) const;
  bool has(std::string_view name) const { return count(name) > 0; }
  // The value of the first with this name; empty where there is none.
  std::string_view first(std::string_view name) const;
  Strings values(std::string_view name) const;
  // The lower-case items of a comma-separated header.
  Strings tokens(std::string_view name) const;
  // Of the names and values.
  size_t size_in_bytes() const;
  size_t size() const { return fields_.size(); }

  auto begin() { return fields_.begin(); }
  auto end() { return fields_.end(); }
  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }

 private:
  std::vector<Header> fields_;
};

enum class Framing : uint8_t { kNoBody, kLength, kChunked, kUntilClose };

// All of a request or a response that comes before its body.
struct MessageHead {
  std::string method;
  std::string target;
  int status = 0;
  std::string reason;
  bool is_version_1_0 = false;
  bool keep_alive = false;
  Framing framing = Framing::kNoBody;
  uint64_t length = 0;
  Headers headers;
};

// Whether a server may take one header's name for the other. Case does not count, and CGI and its
// heirs also read "_" as "-".
bool is_read_as(std::string_view name, std::string_view other);
bool is_read_as_any(std::string_view name, std::span<const std::string_view> others);

// Drops the headers that are about one connection and not about the message.
void remove_hop_headers(Headers& headers);

}  // namespace redoubt::net
