#include "net/http1.h"

#include <array>
#include <charconv>

#include <boost/beast/http/basic_parser.hpp>

namespace redoubt::net {

namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

class Http1Parser::Implementation {
 public:
  Implementation() = default;
  Implementation(const Implementation&) = delete;
  Implementation& operator=(const Implementation&) = delete;
  virtual ~Implementation() = default;

  virtual Result<size_t> feed(std::string_view bytes) = 0;
  virtual Result<> feed_end_of_stream() = 0;

  MessageHead head;
  Headers trailers;
  std::string_view body;
  bool has_head = false;
  bool finished = false;
};

namespace {

// Servers that disagree on where a message ends can be fed one that the gateway never judged.
Result<> check_framing(const MessageHead& head) {
  const size_t lengths = head.headers.count("content-length");
  if (!head.headers.has("transfer-encoding")) {
    if (lengths <= 1 || head.status != 0) return {};
  } else if (head.headers.tokens("transfer-encoding") == Strings{"chunked"} && lengths == 0 &&
             !head.is_version_1_0) {
    return {};
  }
  return fail("the length of the message is ambiguous");
}

template <bool kIsRequest>
class BeastParser final : public Http1Parser::Implementation,
                          public http::basic_parser<kIsRequest> {
 public:
  explicit BeastParser(bool without_body) : without_body_(without_body) {
    this->header_limit(kMaxHeadSize);
    this->body_limit(UINT64_MAX);
    this->skip(without_body);
  }

  Result<size_t> feed(std::string_view bytes) override {
    if (bytes.empty() || finished) return 0;
    error_code error;
    const size_t used = this->put(boost::asio::buffer(bytes.data(), bytes.size()), error);
    if (!has_head) head_size_ += used;
    if (error == http::error::header_limit || head_size_ > kMaxHeadSize) {
      return fail_head_too_large();
    }
    if (error && error != http::error::need_more) return fail("bad HTTP: " + error.message());
    if (!has_head && this->is_header_done()) TRY(complete_head());
    finished = this->is_done();
    return used;
  }

  Result<> feed_end_of_stream() override {
    if (!has_head || head.framing != Framing::kUntilClose) {
      return fail("the connection closed in the middle of a message");
    }
    finished = true;
    return {};
  }

 private:
  Result<> complete_head() {
    TRY(check_framing(head));
    has_head = true;
    head.keep_alive = this->keep_alive();
    const bool bodiless =
        without_body_ ||
        (!kIsRequest && (head.status < 200 || head.status == 204 || head.status == 304));
    if (bodiless) {
      head.framing = Framing::kNoBody;
    } else if (this->chunked()) {
      head.framing = Framing::kChunked;
    } else if (const auto length = this->content_length()) {
      head.framing = Framing::kLength;
      head.length = *length;
    } else if (!kIsRequest) {
      head.framing = Framing::kUntilClose;
    }
    return {};
  }

  void on_request_impl(http::verb /*verb*/, string_view method, string_view target, int version,
                       error_code& /*error*/) override {
    head.method = method;
    head.target = target;
    head.is_version_1_0 = version == 10;
  }
  void on_response_impl(int status, string_view reason, int version,
                        error_code& /*error*/) override {
    head.status = status;
    head.reason = reason;
    head.is_version_1_0 = version == 10;
  }
  void on_field_impl(http::field /*field*/, string_view name, string_view value,
                     error_code& /*error*/) override {
    (has_head ? trailers : head.headers).add(name, value);
  }
  size_t on_body_impl(string_view bytes, error_code& /*error*/) override {
    body = bytes;
    return bytes.size();
  }
  size_t on_chunk_body_impl(uint64_t /*left*/, string_view bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }
  void on_header_impl(error_code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<uint64_t>& /*length*/,
                         error_code& /*error*/) override {}
  void on_chunk_header_impl(uint64_t /*size*/, string_view /*extensions*/,
                            error_code& /*error*/) override {}
  void on_finish_impl(error_code& /*error*/) override {}

  bool without_body_;
  size_t head_size_ = 0;
};

void append_fields(std::string& out, const Headers& headers, bool keep_length) {
  for (const Header& field : headers) {
    if (equal_ignoring_case(field.name, "transfer-encoding")) continue;
    if (!keep_length && equal_ignoring_case(field.name, "content-length")) continue;
    out.append(field.name).append(": ").append(field.value).append("\r\n");
  }
}

}  // namespace

Failure fail_head_too_large() {
  return Failure(Error{.message = concat("the headers are larger than ", kMaxHeadSize, " bytes"),
                       .kind = ErrorKind::kHeadTooLarge});
}

Http1Parser::Http1Parser(Expecting expecting) {
  if (expecting == Expecting::kRequest) {
    implementation_ = std::make_unique<BeastParser<true>>(false);
  } else {
    implementation_ = std::make_unique<BeastParser<false>>(expecting != Expecting::kResponse);
  }
}

Http1Parser::Http1Parser(Http1Parser&&) noexcept = default;
Http1Parser& Http1Parser::operator=(Http1Parser&&) noexcept = default;
Http1Parser::~Http1Parser() = default;

Result<size_t> Http1Parser::feed(std::string_view bytes) {
  return implementation_->feed(bytes);
}

Result<> Http1Parser::feed_end_of_stream() {
  return implementation_->feed_end_of_stream();
}

bool Http1Parser::has_head() const {
  return implementation_->has_head;
}

bool Http1Parser::is_done() const {
  return implementation_->finished;
}

MessageHead& Http1Parser::head() {
  return implementation_->head;
}

std::string_view Http1Parser::take_body() {
  return std::exchange(implementation_->body, {});
}

const Headers& Http1Parser::trailers() const {
  return implementation_->trailers;
}

std::string serialize_head(const MessageHead& head) {
  const bool is_response = head.status != 0;
  constexpr size_t kRoomForTheRest = 64;
  std::string out;
  out.reserve(head.method.size() + head.target.size() + head.reason.size() +
              head.headers.size_in_bytes() + (4 * head.headers.size()) + kRoomForTheRest);
  if (is_response) {
    out.append("HTTP/1.1 ").append(std::to_string(head.status)).append(" ").append(head.reason);
  } else {
    out.append(head.method).append(" ").append(head.target).append(" HTTP/1.1");
  }
  out += "\r\n";
  // A reply to HEAD says how long the body would have been.
  append_fields(out, head.headers, is_response && head.framing == Framing::kNoBody);
  if (head.framing == Framing::kLength)
    out.append("Content-Length: ").append(std::to_string(head.length)).append("\r\n");
  if (head.framing == Framing::kChunked) out += "Transfer-Encoding: chunked\r\n";
  out += "\r\n";
  return out;
}

std::string serialize_chunk(std::string_view bytes) {
  if (bytes.empty()) return {};
  std::array<char, 16> size{};
  const auto written = std::to_chars(size.data(), size.data() + size.size(), bytes.size(), 16);
  return concat(std::string_view(size.data(), written.ptr), "\r\n", bytes, "\r\n");
}

std::string serialize_last_chunk(const Headers& trailers) {
  std::string out = "0\r\n";
  append_fields(out, trailers, false);
  return out + "\r\n";
}

}  // namespace redoubt::net
