#pragma once

#include "curl/http_client.h"
#include "policy/policy.h"

namespace redoubt::exporter {

// Posts logs to an OpenTelemetry collector, as OTLP/HTTP has it.
class CollectorClient {
 public:
  explicit CollectorClient(policy::Collector collector) : collector_(std::move(collector)) {}

  // Fails as kTooLarge where the request may have been refused for its size, and else as
  // kUnavailable.
  Result<> post(const std::string& request);

  // How long the last refusal asked us to wait, or 0.
  int64_t asked_pause_ms() const { return asked_pause_ms_; }
  // Fails where the collector has taken a request, but dropped records of it. Those must not be
  // sent again.
  Result<> check_none_dropped() const;

 private:
  Result<> try_post(const std::string& request);

  policy::Collector collector_;
  std::unique_ptr<curl::HttpClient> http_;
  int64_t asked_pause_ms_ = 0;
  uint64_t dropped_ = 0;
  std::string why_dropped_;
};

}  // namespace redoubt::exporter
