#include "ipc/message.h"

#include <cstring>

namespace redoubt::ipc {

void FieldWriter::put_number(uint64_t number) {
  constexpr size_t kUsualSize = 400;
  if (bytes_.capacity() < kUsualSize) bytes_.reserve(kUsualSize);
  bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
}

uint64_t FieldReader::get_number() {
  uint64_t number = 0;
  intact_ = intact_ && rest_.size() >= sizeof number;
  if (!intact_) return 0;
  std::memcpy(&number, rest_.data(), sizeof number);
  rest_.remove_prefix(sizeof number);
  return number;
}

std::string_view FieldReader::get_bytes() {
  const uint64_t size = get_number();
  intact_ = intact_ && size <= rest_.size();
  if (!intact_) return {};
  const std::string_view bytes = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return bytes;
}

std::string make_frame(uint8_t type, std::string_view payload) {
  std::string frame = concat(std::string(kFrameHeaderSize, '\0'), payload);
  finish_frame(frame, 0, type);
  return frame;
}

void finish_frame(std::string& bytes, size_t start, uint8_t type) {
  const auto size = static_cast<uint32_t>(bytes.size() - start - kFrameHeaderSize);
  std::memcpy(&bytes[start], &size, sizeof size);
  bytes[start + sizeof size] = static_cast<char>(type);
}

void FrameBuffer::add(std::string_view bytes) {
  bytes_.erase(0, std::exchange(consumed_, 0));
  bytes_ += bytes;
}

Result<std::optional<Frame>> FrameBuffer::next() {
  const std::string_view rest = std::string_view(bytes_).substr(consumed_);
  if (rest.size() < kFrameHeaderSize) return std::nullopt;
  uint32_t size = 0;
  std::memcpy(&size, rest.data(), sizeof size);
  if (size > kMaxFrameSize) return fail(concat("received a message of ", size, " bytes"));
  if (rest.size() < kFrameHeaderSize + size) return std::nullopt;
  consumed_ += kFrameHeaderSize + size;
  return Frame{.type = static_cast<uint8_t>(rest[sizeof size]),
               .payload = std::string(rest.substr(kFrameHeaderSize, size))};
}

Failed Failed::from(const Error& error) {
  const bool errno_says_all = error.kind == kind_of_errno(error.errno_value);
  return {error.message, error.fix,
          errno_says_all ? error.errno_value : -static_cast<int>(error.kind)};
}

Error Failed::error() const {
  if (number >= 0) return {message, fix, kind_of_errno(number), number};
  const bool is_known = number >= -static_cast<int>(ErrorKind::kNotProcessed);
  return {message, fix, is_known ? static_cast<ErrorKind>(-number) : ErrorKind::kOther};
}

}  // namespace redoubt::ipc
