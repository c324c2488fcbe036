#include "frontends/http/api/token_quotas.h"

#include <malloc.h>

#include "frontends/http/http/fault.h"

namespace redoubt::http {

TokenQuotas::TokenQuotas(size_t most_connections)
    : most_of_one_{most_connections / 2, 1024 * kMiB},
      most_of_run_tokens_{most_connections * 3 / 4, 1536 * kMiB} {}

bool TokenQuotas::take(const ApiCaller& caller, Amount amount) {
  const auto fits = [&](const Amount& used, const Amount& most) {
    return amount.requests <= most.requests - used.requests &&
           amount.memory <= most.memory - used.memory;
  };
  const std::lock_guard lock(mutex_);
  if (!fits(by_token_[caller.name], most_of_one_)) return false;
  if (!caller.is_approver() && !fits(of_run_tokens_, most_of_run_tokens_)) return false;
  for (Amount* used : accounts_of(caller)) {
    used->requests += amount.requests;
    used->memory += amount.memory;
  }
  return true;
}

void TokenQuotas::give_back(const ApiCaller& caller, Amount amount) {
  const std::lock_guard lock(mutex_);
  for (Amount* used : accounts_of(caller)) {
    used->requests -= amount.requests;
    used->memory -= amount.memory;
  }
}

std::vector<TokenQuotas::Amount*> TokenQuotas::accounts_of(const ApiCaller& caller) {
  if (caller.is_approver()) return {&by_token_[caller.name]};
  return {&by_token_[caller.name], &of_run_tokens_};
}

RequestShare::~RequestShare() {
  // Otherwise freed memory stays resident in this thread's arena while another thread takes more.
  constexpr uint64_t kWorthTrimming = 32 * kMiB;
  if (taken_.memory >= kWorthTrimming) ignore_failure(malloc_trim(0));
  quotas_.give_back(caller_, taken_);
}

Result<> RequestShare::take_turn() {
  if (!quotas_.take(caller_, {.requests = 1})) {
    return fail(ErrorKind::kTooMany, "too many requests are under way",
                "wait for one to end, or close a stream");
  }
  ++taken_.requests;
  return {};
}

Result<> RequestShare::take_memory(uint64_t bytes) {
  if (!quotas_.take(caller_, {.memory = bytes})) {
    return fail(ErrorKind::kOverloaded,
                "the requests under way take all the memory that they may have",
                "try again in a moment, or ask for less at a time");
  }
  taken_.memory += bytes;
  return {};
}

}  // namespace redoubt::http
