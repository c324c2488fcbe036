#pragma once

#include "base/event_loop.h"
#include "base/fd.h"
#include "frontends/mcp/rpc/lines.h"

namespace redoubt::mcp {

class LineReader {
 public:
  LineReader(EventLoop& loop, int fd, size_t limit, LineSplitter::Handlers handlers);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  ~LineReader() { pause(); }

  void pause() { loop_.forget(fd_); }
  void resume();
  // Takes what a descriptor that does not block has now.
  void drain();

 private:
  bool read_once();

  EventLoop& loop_;
  int fd_;
  LineSplitter lines_;
  bool has_ended_ = false;
};

// Writes to a descriptor that does not block, whose reader may be hostile and never read.
class LineWriter {
 public:
  LineWriter(EventLoop& loop, Fd fd, std::function<void()> on_empty)
      : loop_(loop), fd_(std::move(fd)), on_empty_(std::move(on_empty)) {}

  void send(std::string_view line);
  size_t backlog() const { return unsent_.size() - sent_; }
  // Once all has been written.
  void close();

 private:
  void flush();

  EventLoop& loop_;
  Fd fd_;
  std::function<void()> on_empty_;
  std::string unsent_;
  size_t sent_ = 0;
  bool is_closing_ = false;
};

}  // namespace redoubt::mcp
