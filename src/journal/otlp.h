#pragma once

#include <string>
#include <string_view>

#include "base/file.h"

namespace redoubt::journal {

// Collects one journal's lines into an OpenTelemetry ExportLogsServiceRequest, in its JSON form.
class OtlpBatch {
 public:
  // Well under the 1 MiB at which proxies and collectors begin to refuse a request.
  static constexpr size_t kUsualSize = 256 * kKiB;

  explicit OtlpBatch(std::string_view journal_id);

  // The body is the line itself, so that a collector has the whole chain, but no more of it than
  // `longest` bytes.
  void add(std::string_view line, size_t longest = SIZE_MAX);
  size_t size() const { return records_.size(); }
  // One line, without a line feed. The batch is empty afterwards.
  std::string take();

 private:
  std::string resource_;
  std::string records_;
};

}  // namespace redoubt::journal
