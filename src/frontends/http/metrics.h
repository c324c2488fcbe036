#pragma once

#include <map>
#include <mutex>
#include <string>

namespace redoubt::http {

class ServerMetrics {
 public:
  // These words are the server's own, never a client's.
  void count_request(std::string_view operation, int status, int64_t milliseconds);
  void count_sandbox();
  void count_command(std::string_view outcome);

  struct Gauges {
    uint64_t sandboxes = 0;
    uint64_t max_sandboxes = 0;
    uint64_t commands = 0;
    uint64_t approvals = 0;
    uint64_t connections = 0;
  };
  // In Prometheus's text format.
  std::string render(const Gauges& gauges);

 private:
  using Series = std::map<std::string, uint64_t>;  // by their labels

  std::mutex mutex_;
  Series requests_;
  Series milliseconds_;
  Series commands_;
  uint64_t sandboxes_ = 0;
};

}  // namespace redoubt::http
