#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "net/host_name.h"

namespace redoubt::policy {

// "api.example.com", "*.example.com" for every name beneath that one, or "*" for any name.
class HostPattern {
 public:
  explicit HostPattern(net::HostName exactly) : HostPattern(std::move(exactly), false) {}
  static Result<HostPattern> parse(std::string_view text);

  bool is_any() const { return !base_; }
  bool matches(const net::HostName& host) const;
  bool covers(const HostPattern& other) const;
  bool overlaps(const HostPattern& other) const;
  // Refuses a wildcard over names that anybody can register, such as "*.com" or "*.github.io".
  Result<> check_grantable() const;

  std::string str() const;
  bool operator==(const HostPattern&) const = default;

 private:
  HostPattern(std::optional<net::HostName> base, bool wildcard)
      : base_(std::move(base)), wildcard_(wildcard) {}

  std::optional<net::HostName> base_;
  bool wildcard_;
};

}  // namespace redoubt::policy
