#pragma once

#include <map>

#include "base/directory.h"

namespace redoubt::http {

constexpr const char* kApproverName = "approver";
constexpr const char* kDefaultTokenName = "default";

// Who has sent a request: the name of a token.
struct ApiCaller {
  std::string name;

  bool is_approver() const { return name == kApproverName; }
};

// The tokens that a server takes: those in the state directory, read afresh for each request, or a
// private server's two.
class TokenStore {
 public:
  static Result<TokenStore> open(const Directory& state);
  static TokenStore in_memory(const std::string& run_token_name);
  static std::vector<Error> find_damage(const Directory& state);

  // It is made if it is new.
  Result<std::string> token_named(const std::string& name) const;
  Result<> revoke(const std::string& name) const;
  // By name, without those that are damaged.
  Result<std::map<std::string, std::string>> all() const;
  Result<std::optional<ApiCaller>> identify(std::string_view token) const;

 private:
  Directory directory_;
  std::map<std::string, std::string> unstored_;
};

}  // namespace redoubt::http
