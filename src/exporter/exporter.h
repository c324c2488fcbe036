#pragma once

#include "base/directory.h"
#include "policy/policy.h"

namespace redoubt::exporter {

// The argument that makes redoubt an exporter.
constexpr const char* kExporterRole = "--exporter";
// Gives the exit status.
int run_exporter();

// For as long as this lives, an exporter takes one journal's records to the collector as they come.
class Delivery {
 public:
  static Result<Delivery> begin(const Directory& state, const std::string& id,
                                const policy::Collector& collector);
  // For records that are added between runs. It does nothing unless the journal's runs were sent.
  static Result<Delivery> resume(const Directory& state, const std::string& id);

  Delivery() = default;
  Delivery(Delivery&&) = default;
  Delivery& operator=(Delivery&&) = default;
  // Waits a little for the last records, and says so if they stay behind.
  ~Delivery();

 private:
  Fd lifeline_;
};

// Sends all that the collector has not got yet, and gives how many records that was.
Result<size_t> send_outbox(const Directory& state);

}  // namespace redoubt::exporter
