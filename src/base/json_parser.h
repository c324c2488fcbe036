#pragma once

#include <functional>
#include <optional>

#include "base/json_events.h"

// The one JSON parser: a single pass of nlohmann's SAX interface, which stops at the first value
// that is past a limit. A value in a tree takes 96 bytes besides its text.
namespace redoubt {

// By default a text may have this many values, or one for each 16 of its bytes if that is more.
constexpr size_t kMaxJsonValues = 1'000'000;
constexpr size_t kJsonBytesPerValue = 16;

struct JsonOptions {
  enum class Form : uint8_t {
    // Members are sorted by key, the last of a repeated key counts, and 1.50 becomes 1.5.
    kCanonical,
    // Members keep their order, repeated keys too, and numbers their spelling.
    kAsWritten,
    // As written, but a repeated key is refused, since readers disagree on which one counts.
    kUnambiguous,
  };
  Form form = Form::kCanonical;
  JsonStrings strings = JsonStrings::kBytes;
  // JavaScript writes half of a surrogate pair where a text was cut within one. With this option
  // such a half becomes U+FFFD, and without it the text is refused.
  bool mends_surrogates = false;
  size_t max_depth = 100;  // arrays and objects within each other
  std::optional<size_t> max_values;
  // A filter, asked about each member and element with the keys that lead to it. An element of an
  // array has an empty key. What it turns down is checked for syntax, and counts against no limit.
  std::function<bool(const Strings& path)> keeps;
};

class JsonParser {
 public:
  enum class Fault : uint8_t { kNone, kSyntax, kTooDeep, kTooManyValues, kRepeatedKey };

  // The text must outlive the parser.
  JsonParser(std::string_view json, JsonOptions options);
  JsonParser(const JsonParser&) = delete;
  JsonParser& operator=(const JsonParser&) = delete;

  // Gives the events of the text's one value to a handler, and builds nothing. The handler sees
  // every repeated key. Too many values are an error of the kind kTooLarge.
  Result<> scan(JsonHandler& handler);
  // The text's one value.
  Result<JsonValue> parse();
  // What there is of that value before any fault.
  JsonValue salvage();
  // For a text of several values, one after another. They share the limit on values.
  Result<JsonValue> parse_next();
  bool is_at_end() const { return rest_.find_first_not_of(" \t\r\n") == std::string_view::npos; }

  Fault fault() const { return fault_; }
  // Of the last token that was read.
  size_t line() const { return token_line_; }
  // How many have been read, less those that `keeps` turned down.
  size_t values() const { return values_; }

 private:
  class Input;
  class Events;
  class TreeBuilder;
  Result<> run(JsonHandler& handler, bool must_end);

  JsonOptions options_;
  size_t max_values_;
  std::string mended_;
  std::string_view rest_;
  size_t line_ = 1;
  size_t token_line_ = 1;
  size_t values_ = 0;
  Fault fault_ = Fault::kNone;
};

Result<JsonValue> parse_json(std::string_view json, JsonOptions options);

// Whether a text is one JSON value of at most this depth. It builds nothing.
bool is_valid_json(std::string_view json, size_t max_depth);

// The bytes that a string stands for in the encoding of base/json.h.
std::string restore_bytes(std::string_view text);

}  // namespace redoubt
