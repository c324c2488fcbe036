#include "frontends/mcp/worker/streams.h"

#include <unistd.h>

#include <array>

namespace redoubt::mcp {
namespace {

// More than a pipe holds.
constexpr int kMostReadsToDrain = 32;

}  // namespace

LineReader::LineReader(EventLoop& loop, int fd, size_t limit, LineSplitter::Handlers handlers)
    : loop_(loop), fd_(fd), lines_(limit, std::move(handlers)) {
  resume();
}

void LineReader::resume() {
  if (!has_ended_) loop_.watch(fd_, [this] { read_once(); });
}

void LineReader::drain() {
  for (int reads = 0; reads < kMostReadsToDrain && !has_ended_ && read_once(); ++reads) {
  }
}

bool LineReader::read_once() {
  std::array<char, 65536> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd_, buffer.data(), buffer.size()));
  if (count < 0 && errno == EAGAIN) return false;
  if (count > 0) {
    lines_.add({buffer.data(), static_cast<size_t>(count)});
    return true;
  }
  has_ended_ = true;
  pause();
  lines_.end();
  return false;
}

void LineWriter::send(std::string_view line) {
  if (!fd_ || is_closing_) return;
  unsent_ += line;
  unsent_ += '\n';
  flush();
}

void LineWriter::close() {
  is_closing_ = true;
  if (fd_) flush();
}

void LineWriter::flush() {
  const ssize_t count = write(fd_.get(), unsent_.data() + sent_, backlog());
  const bool is_broken = count < 0 && errno != EAGAIN && errno != EINTR;
  sent_ += std::max<ssize_t>(count, 0);
  if (backlog() > 0 && !is_broken) {
    if (sent_ > backlog()) unsent_.erase(0, std::exchange(sent_, 0));
    loop_.watch(fd_.get(), [this] { flush(); }, POLLOUT);
    return;
  }
  unsent_.clear();
  sent_ = 0;
  loop_.forget(fd_.get());
  if (is_broken || is_closing_) fd_.close();
  on_empty_();
}

}  // namespace redoubt::mcp
