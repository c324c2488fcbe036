#include "gateway/observe/reply_reader.h"

#include "base/json_parser.h"
#include "base/units.h"
#include "gateway/observe/model_apis.h"

namespace redoubt::gateway {
namespace {

// A parsed value takes a hundred times the room of the shortest that can be written.
constexpr size_t kMaxValues = 200'000;
constexpr uint64_t kMaxDecodedSize = 256 * kMiB;

}  // namespace

ReplyReader::ReplyReader(const net::MessageHead& reply, Budget& memory) : memory_(memory) {
  const auto sink = [this](std::optional<std::string_view> text) { read_document(text); };
  if (reply.status == 101) splitter_ = Splitter::for_websocket(sink);
  if (reply.status / 100 != 2) return;
  auto decoder = net::ContentDecoder::create(reply.headers.tokens("content-encoding"));
  if (!decoder) {
    give_up(decoder.error().message);
    return;
  }
  decoder_ = std::move(*decoder);
  splitter_ = Splitter::for_body(sink);
}

bool ReplyReader::read(std::string_view& input) {
  if (!splitter_) return false;
  const Result<std::string_view> plain =
      decoder_ ? decoder_->decode(input) : std::exchange(input, {});
  if (!plain) {
    give_up(plain.error().message);
    return false;
  }
  splitter_->take(*plain);
  size_ += plain->size();
  const uint64_t decoded = decoder_ ? size_ : 0;
  const size_t buffered = splitter_->buffered() + notes_.buffered() +
                          std::min<size_t>(decoded, net::ContentDecoder::kMaxMemory);
  if (decoded > kMaxDecodedSize) {
    give_up("it unpacks to more than " + format_bytes(kMaxDecodedSize));
  } else if (buffered > memory_.size() && !memory_.grow(buffered - memory_.size())) {
    give_up("too many large replies are being read at once");
  }
  return decoder_ && !plain->empty();
}

void ReplyReader::read_document(std::optional<std::string_view> text) {
  if (text == "[DONE]") {
    notes_.note_end();
    return notes_.end_answer();
  }
  const Result<JsonValue> document =
      text ? parse_json(*text, {.mends_surrogates = true, .max_values = kMaxValues})
           : fail(ErrorKind::kTooLarge, "too large");
  if (document) {
    read_model_document(*document, notes_);
  } else if (document.error().kind == ErrorKind::kTooLarge) {
    notes_.tell_unread(concat("a part of the reply has more than ",
                              format_bytes(Splitter::kMaxDocumentSize), " or ", kMaxValues,
                              " values"));
  } else {
    notes_.tell_unread("a part of the reply is " + document.error().message);
  }
}

void ReplyReader::give_up(std::string reason) {
  has_given_up_ = true;
  splitter_.reset();
  decoder_.reset();
  notes_.end_answer();
  notes_.tell_unread(std::move(reason));
}

ReportedUsage ReplyReader::reported() const {
  ReportedUsage reported = notes_.reported();
  reported.size = size_;
  reported.is_measured = !has_given_up_;
  return reported;
}

void ReplyReader::finish() {
  if (splitter_) splitter_->end_document();
  splitter_.reset();
  notes_.end_answer();
}

}  // namespace redoubt::gateway
