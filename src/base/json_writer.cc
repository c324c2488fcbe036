#include "base/json_writer.h"

#include <algorithm>
#include <array>

#include "base/unicode.h"

namespace redoubt {
namespace {

constexpr char32_t kReplacementCharacter = 0xfffd;

constexpr auto kIsPlain = [] {
  std::array<bool, 256> table{};
  for (int byte = ' '; byte < 0x7f; ++byte) table.at(byte) = byte != '"' && byte != '\\';
  return table;
}();

void append_unit(std::string& out, char32_t unit) {
  out += "\\u" + to_hex(std::string{static_cast<char>(unit >> 8), static_cast<char>(unit)});
}

void append_escape(std::string& out, char32_t value) {
  if (value <= 0xffff) return append_unit(out, value);
  append_unit(out, 0xd800 + ((value - 0x10000) >> 10));
  append_unit(out, 0xdc00 + (value & 0x3ff));
}

void append_as_bytes(std::string& out, const CodePoint& point, std::string_view bytes) {
  if (!point.valid || is_byte_escape(point.value)) {
    for (const char byte : bytes) append_escape(out, kByteEscapes + static_cast<uint8_t>(byte));
  } else if (point.value == '\n') {
    out += "\\n";
  } else if (is_deceptive(point.value)) {
    append_escape(out, point.value);
  } else {
    out += bytes;
  }
}

// Pinned MCP tools are stored in this spelling and compared as text, so it must not change.
void append_as_unicode(std::string& out, const CodePoint& point, std::string_view bytes,
                       bool keeps_to_ascii) {
  if (const size_t at = std::string_view("\b\f\n\r\t").find(bytes[0]); at != std::string::npos) {
    out += {'\\', std::string_view("bfnrt")[at]};
  } else if (!point.valid) {
    append_escape(out, kReplacementCharacter);
  } else if (point.value < ' ' || keeps_to_ascii) {
    append_escape(out, point.value);
  } else {
    out += bytes;
  }
}

// Some readers of lines take these characters for the end of one.
bool has_line_separator(std::string_view text) {
  return has_text(text, "\u2028") || has_text(text, "\u2029") || has_text(text, "\u0085");
}

}  // namespace

void append_json_string(std::string& out, std::string_view text, JsonStrings strings) {
  const auto is_plain = [](unsigned char byte) { return kIsPlain[byte]; };
  const bool keeps_to_ascii = strings == JsonStrings::kUnicode && has_line_separator(text);
  out += '"';
  while (true) {
    const size_t plain = std::ranges::find_if_not(text, is_plain) - text.begin();
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const CodePoint point = next_code_point(text);
    if (text[0] == '"' || text[0] == '\\') {
      out += {'\\', text[0]};
    } else if (strings == JsonStrings::kBytes) {
      append_as_bytes(out, point, text.substr(0, point.length));
    } else {
      append_as_unicode(out, point, text.substr(0, point.length), keeps_to_ascii);
    }
    text.remove_prefix(point.length);
  }
  out += '"';
}

void JsonWriter::break_line() {
  if (style_.is_indented) out_.append("\n").append(2 * depth_, ' ');
}

void JsonWriter::begin_item() {
  if (last_ == Last::kValue) out_ += ',';
  if (last_ != Last::kKey) break_line();
}

void JsonWriter::key(std::string_view name) {
  begin_item();
  append_json_string(out_, name, style_.strings);
  out_ += style_.is_indented ? ": " : ":";
  last_ = Last::kKey;
}

void JsonWriter::scalar(JsonValue::Type type, std::string_view text) {
  begin_item();
  if (type == JsonValue::Type::kText) {
    append_json_string(out_, text, style_.strings);
  } else {
    out_ += type == JsonValue::Type::kNull ? "null" : text;
  }
  last_ = Last::kValue;
}

void JsonWriter::open(JsonValue::Type type) {
  begin_item();
  out_ += type == JsonValue::Type::kObject ? '{' : '[';
  ++depth_;
  last_ = Last::kOpening;
}

void JsonWriter::close(JsonValue::Type type) {
  --depth_;
  if (last_ != Last::kOpening) break_line();
  out_ += type == JsonValue::Type::kObject ? '}' : ']';
  last_ = Last::kValue;
}

void JsonWriter::write(const JsonValue& value) {
  if (!value.is_array() && !value.is_object()) return scalar(value.type(), value.scalar());
  std::vector<const JsonValue*> items;
  items.reserve(value.items().size());
  for (const JsonValue& item : value.items()) items.push_back(&item);
  if (style_.sorts_keys && value.is_object()) std::ranges::sort(items, {}, &JsonValue::key);
  open(value.type());
  for (const JsonValue* item : items) {
    if (value.is_object()) key(item->key());
    write(*item);
  }
  close(value.type());
}

std::string format_json(const JsonValue& value, JsonStyle style) {
  JsonWriter writer(style);
  writer.write(value);
  return writer.take();
}

}  // namespace redoubt
