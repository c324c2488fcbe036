#include "supervisor/egress/secret_renewer.h"

#include <algorithm>

#include "base/clock.h"

namespace redoubt::supervisor {

void SecretRenewer::renew_for(const net::HostName& host, std::function<void()> then) {
  for (const secrets::Secret& secret : vault_.secrets()) {
    const policy::SecretSource& source = secret.grant.source;
    if (secret.grant.is_for(host) && !is_being_read(source) && secret.is_stale(wall_clock_ns()))
      begin_reading(source);
  }
  if (has_reading_for(host)) {
    waiting_.emplace_back(host, std::move(then));
  } else {
    then();
  }
}

void SecretRenewer::begin_reading(const policy::SecretSource& source) {
  being_read_.push_back(source);
  background_.run([this, source, reader = vault_.reader()]() -> Background::Sequel {
    return [this, source, found = reader.read(source, secrets::SourceReader::When::kDuringRun)] {
      end_reading(source, found);
    };
  });
}

void SecretRenewer::end_reading(const policy::SecretSource& source,
                                const Result<secrets::SourceText>& found) {
  std::erase(being_read_, source);
  vault_.renew(source, found);
  for (auto& [host, then] : std::exchange(waiting_, {})) {
    if (has_reading_for(host)) {
      waiting_.emplace_back(host, std::move(then));
    } else {
      then();
    }
  }
}

bool SecretRenewer::is_being_read(const policy::SecretSource& source) const {
  return std::ranges::any_of(
      being_read_, [&](const policy::SecretSource& other) { return other.has_place_of(source); });
}

bool SecretRenewer::has_reading_for(const net::HostName& host) const {
  return std::ranges::any_of(vault_.secrets(), [&](const secrets::Secret& secret) {
    return secret.grant.is_for(host) && is_being_read(secret.grant.source);
  });
}

}  // namespace redoubt::supervisor
