#include "gateway/observe/splitter.h"

#include <algorithm>

#include "gateway/observe/json_nesting.h"
#include "net/websocket_header.h"

namespace redoubt::gateway {
namespace {

class BodySplitter final : public Splitter {
 public:
  using Splitter::Splitter;

  void take(std::string_view bytes) override {
    if (form_ == Form::kUnknown) {
      constexpr std::string_view kSpaceOrByteOrderMark = " \t\r\n\xef\xbb\xbf";
      bytes.remove_prefix(std::min(bytes.find_first_not_of(kSpaceOrByteOrderMark), bytes.size()));
      if (bytes.empty()) return;
      form_ = bytes[0] == '{' || bytes[0] == '[' ? Form::kObjects : Form::kEvents;
    }
    while (!bytes.empty())
      bytes.remove_prefix(form_ == Form::kObjects ? take_object(bytes) : take_line(bytes));
  }

 private:
  enum class Form : uint8_t { kUnknown, kObjects, kEvents };

  // These give how many bytes they used. Between objects there is only an array's punctuation.
  size_t take_object(std::string_view bytes) {
    if (!nesting_.is_open() && bytes[0] != '{') return 1;
    size_t used = 0;
    while (used < bytes.size() && !nesting_.is_closed()) nesting_.take(bytes[used++]);
    add(bytes.substr(0, used));
    if (nesting_.is_closed()) {
      nesting_ = {};
      end_document();
    }
    return used;
  }

  // A line ends in CR, LF or both, and an event in an empty line. Only its data matters.
  size_t take_line(std::string_view bytes) {
    constexpr std::string_view kData = "data:";
    if (std::exchange(was_return_, false) && bytes[0] == '\n') return 1;
    const auto* const end =
        std::ranges::find_if(bytes, [](char byte) { return byte == '\n' || byte == '\r'; });
    const std::string_view part(bytes.begin(), end);
    const std::string_view opening = part.substr(0, kData.size() - line_opening_.size());
    line_opening_ += opening;
    if (line_opening_ == kData) add(part.substr(opening.size()));
    if (end == bytes.end()) return bytes.size();
    if (line_opening_ == kData) add("\n");
    if (line_opening_.empty()) end_document();
    line_opening_.clear();
    was_return_ = *end == '\r';
    return part.size() + 1;
  }

  Form form_ = Form::kUnknown;
  JsonNesting nesting_;
  std::string line_opening_;
  bool was_return_ = false;
};

class WebSocketSplitter final : public Splitter {
 public:
  using Splitter::Splitter;

  void take(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (!frame_) frame_ = headers_.read(bytes);
      if (!frame_) return;
      const std::string_view part =
          bytes.substr(0, std::min<uint64_t>(frame_->length, bytes.size()));
      bytes.remove_prefix(part.size());
      frame_->length -= part.size();
      if (!frame_->is_control()) add(part);
      if (frame_->length > 0) return;
      if (!frame_->is_control() && frame_->is_final()) end_document();
      frame_.reset();
    }
  }

 private:
  net::WebSocketHeaderReader headers_;
  std::optional<net::WebSocketHeader> frame_;  // with the length that is left
};

}  // namespace

std::unique_ptr<Splitter> Splitter::for_body(Sink sink) {
  return std::make_unique<BodySplitter>(std::move(sink));
}

std::unique_ptr<Splitter> Splitter::for_websocket(Sink sink) {
  return std::make_unique<WebSocketSplitter>(std::move(sink));
}

void Splitter::add(std::string_view part) {
  is_too_large_ = is_too_large_ || document_.size() + part.size() > kMaxDocumentSize;
  if (!is_too_large_) document_ += part;
}

void Splitter::end_document() {
  const std::string document = std::exchange(document_, {});
  if (std::exchange(is_too_large_, false)) {
    sink_(std::nullopt);
  } else if (!trim(document).empty()) {
    sink_(trim(document));
  }
}

}  // namespace redoubt::gateway
