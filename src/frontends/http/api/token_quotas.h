#pragma once

#include <map>
#include <mutex>

#include "frontends/http/tokens.h"

namespace redoubt::http {

// What the requests under way may take, so that no token can starve another, and all run tokens
// together cannot starve the approver.
class TokenQuotas {
 public:
  explicit TokenQuotas(size_t most_connections);

 private:
  friend class RequestShare;
  struct Amount {
    uint64_t requests = 0;
    uint64_t memory = 0;
  };
  bool take(const ApiCaller& caller, Amount amount);
  void give_back(const ApiCaller& caller, Amount amount);
  std::vector<Amount*> accounts_of(const ApiCaller& caller);

  const Amount most_of_one_;
  const Amount most_of_run_tokens_;
  std::mutex mutex_;
  std::map<std::string, Amount> by_token_;
  Amount of_run_tokens_;
};

// What one request has taken, for as long as this lives.
class RequestShare {
 public:
  RequestShare(TokenQuotas& quotas, ApiCaller caller)
      : quotas_(quotas), caller_(std::move(caller)) {}
  RequestShare(const RequestShare&) = delete;
  RequestShare& operator=(const RequestShare&) = delete;
  ~RequestShare();

  Result<> take_turn();
  Result<> take_memory(uint64_t bytes);

 private:
  TokenQuotas& quotas_;
  const ApiCaller caller_;
  TokenQuotas::Amount taken_;
};

}  // namespace redoubt::http
