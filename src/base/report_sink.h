#pragma once

#include <functional>
#include <string_view>

namespace redoubt {

// Takes each line that `say` would write to standard error, on the thread that says it.
using ReportSink = std::function<void(std::string_view line)>;
// Null ends the diversion. A forked child is not affected.
void divert_reports(const ReportSink* sink);

}  // namespace redoubt
