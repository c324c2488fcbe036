#include "frontends/mcp/rpc/lines.h"

#include <unistd.h>

#include <array>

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

LineReader::LineReader(EventLoop& loop, int fd, size_t limit, LineSplitter::Handlers handlers)
    : loop_(loop), fd_(fd), lines_(limit, std::move(handlers)) {
  resume();
}

void LineReader::resume() {
  if (!has_ended_) loop_.watch(fd_, [this] { read_once(); });
}

void LineReader::read_once() {
  std::array<char, 65536> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd_, buffer.data(), buffer.size()));
  if (count > 0) return lines_.add({buffer.data(), static_cast<size_t>(count)});
  if (count < 0 && errno == EAGAIN) return;
  has_ended_ = true;
  pause();
  lines_.end();
}

}  // namespace redoubt::mcp
