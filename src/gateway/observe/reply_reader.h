#pragma once

#include "gateway/io/budget.h"
#include "gateway/observe/reply_notes.h"
#include "gateway/observe/splitter.h"
#include "net/content_decoder.h"
#include "net/http_message.h"

namespace redoubt::gateway {

// Finds the tool calls and the token usage in one reply of a model. It does no I/O and cannot fail:
// what it is unable to read becomes an event too.
class ReplyReader {
 public:
  ReplyReader(const net::MessageHead& reply, Budget& memory);
  ReplyReader(const ReplyReader&) = delete;
  ReplyReader& operator=(const ReplyReader&) = delete;
  ~ReplyReader() = default;

  // Does a bounded step, and takes what it uses from `input`. False once all has been read.
  bool read(std::string_view& input);
  // The body has come to its end.
  void note_end() { notes_.note_end(); }
  // However the reply has ended.
  void finish();
  std::vector<gateway_protocol::ModelEvent> take_events() { return notes_.take_events(); }
  ReportedUsage reported() const;

 private:
  void read_document(std::optional<std::string_view> text);
  void give_up(std::string reason);

  Budget::Share memory_;
  ReplyNotes notes_;
  std::unique_ptr<net::ContentDecoder> decoder_;
  std::unique_ptr<Splitter> splitter_;  // null once nothing more will be read
  uint64_t size_ = 0;                   // of the body so far, decoded
  bool has_given_up_ = false;
};

}  // namespace redoubt::gateway
