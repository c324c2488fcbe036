#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/result.h"

// Messages between redoubt's own processes. A message is a struct with a `kType` and a `fields`
// function that lists its members; the same list both writes and reads it.
namespace redoubt::ipc {

struct Frame {
  uint8_t type = 0;
  std::string payload;
};

constexpr size_t kFrameHeaderSize = 5;
constexpr size_t kMaxFrameSize = size_t{16} << 20;

class FieldWriter {
 public:
  // Appends to `bytes`.
  explicit FieldWriter(std::string bytes = {}) : bytes_(std::move(bytes)) {}

  template <typename... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }
  const std::string& bytes() const { return bytes_; }
  std::string take_bytes() { return std::move(bytes_); }

 private:
  void put_number(uint64_t number);

  template <typename Field>
  void put(const Field& field) {
    if constexpr (std::is_integral_v<Field> || std::is_enum_v<Field>) {
      put_number(static_cast<uint64_t>(field));
    } else if constexpr (std::is_same_v<Field, std::string>) {
      put_number(field.size());
      bytes_ += field;
    } else if constexpr (requires { field.has_value(); }) {
      put(field.has_value());
      if (field) put(*field);
    } else if constexpr (requires { field.second; }) {
      (*this)(field.first, field.second);
    } else if constexpr (requires { field.size(); }) {
      put_number(field.size());
      for (const auto& element : field) put(element);
    } else {
      Field::fields(field, *this);
    }
  }

  std::string bytes_;
};

// Checks every length against what is left before it allocates.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  template <typename... Fields>
  void operator()(Fields&... fields) {
    (get(fields), ...);
  }
  bool is_intact() const { return intact_; }
  bool read_exactly() const { return intact_ && rest_.empty(); }

 private:
  uint64_t get_number();
  std::string_view get_bytes();

  template <typename Field>
  Field get_one() {
    Field field{};
    get(field);
    return field;
  }

  template <typename Field>
  void get(Field& field) {
    if constexpr (std::is_integral_v<Field> || std::is_enum_v<Field>) {
      const uint64_t number = get_number();
      field = static_cast<Field>(number);
      intact_ = intact_ && static_cast<uint64_t>(field) == number;
    } else if constexpr (std::is_same_v<Field, std::string>) {
      field = get_bytes();
    } else if constexpr (requires { field.has_value(); }) {
      if (get_one<bool>()) get(field.emplace());
    } else if constexpr (requires { field.second; }) {
      (*this)(field.first, field.second);
    } else if constexpr (requires { field.emplace_back(); }) {
      for (uint64_t left = get_number(); left > 0 && intact_; --left) get(field.emplace_back());
    } else if constexpr (requires { typename Field::key_type; }) {
      for (uint64_t left = get_number(); left > 0 && intact_; --left) {
        auto key = get_one<typename Field::key_type>();
        if constexpr (requires { typename Field::mapped_type; }) {
          get(field[std::move(key)]);
        } else {
          field.insert(std::move(key));
        }
      }
    } else {
      Field::fields(field, *this);
    }
  }

  std::string_view rest_;
  bool intact_ = true;
};

std::string make_frame(uint8_t type, std::string_view payload);

// Fills in the header at `start`, for the payload that follows it to the end.
void finish_frame(std::string& bytes, size_t start, uint8_t type);

template <typename Message>
void encode_onto(std::string& bytes, const Message& message) {
  const size_t start = bytes.size();
  bytes.append(kFrameHeaderSize, '\0');
  FieldWriter writer(std::move(bytes));
  writer(message);
  bytes = writer.take_bytes();
  finish_frame(bytes, start, Message::kType);
}

template <typename Message>
std::string encode(const Message& message) {
  std::string bytes;
  encode_onto(bytes, message);
  return bytes;
}

template <typename Message>
Result<Message> decode(const Frame& frame) {
  Message message{};
  FieldReader reader(frame.payload);
  reader(message);
  if (frame.type != Message::kType || !reader.read_exactly()) {
    return fail(concat("received a malformed or unexpected message of type ", int{frame.type}));
  }
  return message;
}

// Cuts a stream of bytes into frames.
class FrameBuffer {
 public:
  void add(std::string_view bytes);
  // Nothing until a whole frame has arrived.
  Result<std::optional<Frame>> next();
  // The bytes of a frame that is not yet whole.
  size_t unused_size() const { return bytes_.size() - consumed_; }

 private:
  std::string bytes_;
  size_t consumed_ = 0;
};

// Any process may answer with this in place of what was asked for.
struct Failed {
  static constexpr uint8_t kType = 255;
  std::string message;
  std::string fix;
  int number = 0;  // an errno, or an ErrorKind negated
  static void fields(auto& self, auto& visit) { visit(self.message, self.fix, self.number); }

  static Failed from(const Error& error);
  Error error() const;
};

}  // namespace redoubt::ipc
