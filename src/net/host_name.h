#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace redoubt::net {

// A HostName exists only in canonical form (lower-case ASCII, no final dot, never an address), so
// nothing can check one spelling and dial another.
class HostName {
 public:
  static Result<HostName> parse(std::string_view text);

  const std::string& str() const { return name_; }
  auto operator<=>(const HostName&) const = default;

 private:
  explicit HostName(std::string name) : name_(std::move(name)) {}

  std::string name_;
};

// "host", "host:port" or "[address]:port", taken apart but not yet interpreted.
struct Authority {
  std::string host;
  std::optional<uint16_t> port;
};
Result<Authority> parse_authority(std::string_view text);
Result<uint16_t> parse_port(std::string_view text);

struct Url {
  std::string scheme;  // lower case; empty where none was written
  Authority authority;
  std::string target;  // the path and query; empty where none was written
};
Result<Url> parse_url(std::string_view text);

}  // namespace redoubt::net
