#pragma once

#include "base/json_events.h"

namespace redoubt {

struct JsonStyle {
  JsonStrings strings = JsonStrings::kBytes;
  // By two spaces a level. Otherwise all is on one line, with no space.
  bool is_indented = false;
  bool sorts_keys = false;  // in format_json
};

void append_json_string(std::string& out, std::string_view text,
                        JsonStrings strings = JsonStrings::kBytes);

class JsonWriter final : public JsonHandler {
 public:
  explicit JsonWriter(JsonStyle style = {}) : style_(style) {}

  void key(std::string_view name) override;
  void scalar(JsonValue::Type type, std::string_view text) override;
  void open(JsonValue::Type type) override;
  void close(JsonValue::Type type) override;
  void write(const JsonValue& value);

  // Whether one value has been written to its end.
  bool is_complete() const { return depth_ == 0 && !out_.empty(); }
  std::string take() { return std::move(out_); }

 private:
  enum class Last : uint8_t { kKey, kOpening, kValue };
  void begin_item();
  void break_line();

  JsonStyle style_;
  std::string out_;
  size_t depth_ = 0;
  Last last_ = Last::kKey;
};

std::string format_json(const JsonValue& value, JsonStyle style);

}  // namespace redoubt
