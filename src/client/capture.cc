#include "client/capture.h"

#include "client/command_pump.h"

namespace redoubt::client {
namespace {

OutputSink sink_into(BoundedText& text) {
  return {.write = [&text](std::string_view bytes) -> Result<> {
    text.add(bytes);
    return {};
  }};
}

}  // namespace

Result<CapturedCommand> capture(Execution& execution, std::string_view input, size_t limit) {
  CapturedCommand captured{.output = BoundedText(limit), .errors = BoundedText(limit)};
  CommandIo io{
      .input = input, .output = sink_into(captured.output), .errors = sink_into(captured.errors)};
  captured.outcome = TRY(pump_to_end(execution, std::move(io)));
  return captured;
}

}  // namespace redoubt::client
