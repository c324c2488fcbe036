#pragma once

#include "base/directory.h"
#include "policy/policy.h"

// Starts the exporter process, which alone talks to the collector.
namespace redoubt::journal {

// The argument that makes redoubt an exporter.
constexpr const char* kExporterRole = "--exporter";

// The one message that the exporter gets.
struct ExportJob {
  static constexpr uint8_t kType = 1;
  std::string state_path;
  std::string id;
  policy::Collector collector;
  static void fields(auto& self, auto& visit) {
    visit(self.state_path, self.id, self.collector.endpoint, self.collector.place,
          self.collector.headers, self.collector.ca_file);
  }
};

// The collector that the administrator's ceiling names, if any.
Result<std::optional<policy::Collector>> read_collector();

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

}  // namespace redoubt::journal
