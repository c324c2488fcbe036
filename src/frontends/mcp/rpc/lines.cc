#include "frontends/mcp/rpc/lines.h"

#include <utility>

namespace redoubt::mcp {

void LineSplitter::add(std::string_view bytes) {
  for (Halves rest{.after = bytes}; !rest.after.empty();) {
    rest = cut(rest.after, '\n');
    take(rest.before, rest.found);
  }
}

void LineSplitter::end() {
  take("", true);
  if (handlers_.on_end) handlers_.on_end();
}

void LineSplitter::take(std::string_view piece, bool ends_line) {
  if (!is_skipping_) line_ += piece;
  if (line_.size() > limit_) {
    is_skipping_ = true;
    handlers_.on_too_long(std::exchange(line_, {}));
  }
  if (!ends_line) return;
  is_skipping_ = false;
  if (const std::string line = std::exchange(line_, {}); !trim(line).empty())
    handlers_.on_line(line);
}

}  // namespace redoubt::mcp
