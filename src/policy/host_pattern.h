#pragma once

#include <string>
#include <string_view>

#include "net/host_name.h"

namespace redoubt::policy {

// "api.example.com", or "*.example.com" for every name beneath that one.
class HostPattern {
 public:
  explicit HostPattern(net::HostName exactly) : HostPattern(std::move(exactly), false) {}
  static Result<HostPattern> parse(std::string_view text);

  bool matches(const net::HostName& host) const;
  bool covers(const HostPattern& other) const;
  bool overlaps(const HostPattern& other) const;
  // Refuses a wildcard over names that anybody can register, such as "*.com" or "*.github.io".
  Result<> check_grantable() const;

  std::string str() const;
  bool operator==(const HostPattern&) const = default;

 private:
  HostPattern(net::HostName base, bool wildcard) : base_(std::move(base)), wildcard_(wildcard) {}

  net::HostName base_;
  bool wildcard_;
};

}  // namespace redoubt::policy
