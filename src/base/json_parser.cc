#include "base/json_parser.h"

#include <algorithm>
#include <utility>

#include <nlohmann/json.hpp>

#include "base/unicode.h"

namespace redoubt {
namespace {

constexpr size_t kUnicodeEscapeSize = 6;
constexpr uint64_t kFirstHighSurrogate = 0xd800;
constexpr uint64_t kFirstLowSurrogate = 0xdc00;
constexpr uint64_t kSurrogatesOfAKind = 0x400;

std::string without_lone_surrogates(std::string_view json) {
  std::string text(json);
  const auto has_half = [&](size_t at, uint64_t first) {
    if (at + kUnicodeEscapeSize > json.size() || json.substr(at, 2) != "\\u") return false;
    return parse_unsigned(json.substr(at + 2, 4), 16).value_or(0) - first < kSurrogatesOfAKind;
  };
  for (size_t at = 0; (at = json.find('\\', at)) != std::string::npos; at += 2) {
    const bool is_high = has_half(at, kFirstHighSurrogate);
    if (is_high && has_half(at + kUnicodeEscapeSize, kFirstLowSurrogate)) {
      at += kUnicodeEscapeSize;
    } else if (is_high || has_half(at, kFirstLowSurrogate)) {
      text.replace(at + 2, 4, "fffd");
    }
  }
  return text;
}

// Sorted by key, and with the later of two that have one key first.
std::vector<JsonValue*> ordered_by_key(std::vector<JsonValue>& members) {
  std::vector<JsonValue*> order;
  order.reserve(members.size());
  for (JsonValue& member : members) order.push_back(&member);
  std::ranges::sort(order, [](const JsonValue* left, const JsonValue* right) {
    const int difference = left->key().compare(right->key());
    return difference != 0 ? difference < 0 : left > right;
  });
  return order;
}

bool repeats_a_key(std::vector<JsonValue>& members) {
  const std::vector<JsonValue*> order = ordered_by_key(members);
  return std::ranges::adjacent_find(order, {}, &JsonValue::key) != order.end();
}

void sort_and_drop_repeats(std::vector<JsonValue>& members) {
  std::vector<JsonValue> sorted;
  sorted.reserve(members.size());
  for (JsonValue* member : ordered_by_key(members)) {
    if (sorted.empty() || sorted.back().key() != member->key())
      sorted.push_back(std::move(*member));
  }
  members = std::move(sorted);
}

class IgnoringHandler final : public JsonHandler {
  void key(std::string_view /*name*/) override {}
  void scalar(JsonValue::Type /*type*/, std::string_view /*text*/) override {}
  void open(JsonValue::Type /*type*/) override {}
  void close(JsonValue::Type /*type*/) override {}
};

}  // namespace

// The bytes as nlohmann's lexer gets them. Its events do not say where they are, so this counts
// lines.
class JsonParser::Input {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  explicit Input(JsonParser& parser) : parser_(&parser) {}

  char operator*() const {
    const char byte = parser_->rest_.front();
    if (static_cast<unsigned char>(byte) >= ' ') return byte;
    // The lexer would take a NUL for the end of the text.
    if (byte == '\0') return '\1';
    // At a syntax error it copies what it has read several times, with 8 bytes for each control.
    return !is_in_string_ && (byte == '\n' || byte == '\r' || byte == '\t') ? ' ' : byte;
  }

  Input& operator++() {
    const char byte = parser_->rest_.front();
    parser_->rest_.remove_prefix(1);
    if (byte == '\n') ++parser_->line_;
    if (byte != '\n' && byte != ' ' && byte != '\t') parser_->token_line_ = parser_->line_;
    if (byte == '"' && !is_escaped_) is_in_string_ = !is_in_string_;
    is_escaped_ = byte == '\\' && !is_escaped_;
    return *this;
  }

  // The lexer compares only with the end.
  bool operator==(const Input& /*end*/) const { return parser_->rest_.empty(); }

 private:
  JsonParser* parser_;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
};

// nlohmann's SAX interface. It applies the options and the limits, and passes on what is left.
class JsonParser::Events {
 public:
  using Type = JsonValue::Type;
  Events(JsonParser& parser, JsonHandler& handler)
      : parser_(parser), options_(parser.options_), handler_(handler) {}

  bool null() { return scalar(Type::kNull, ""); }
  bool boolean(bool value) { return scalar(Type::kFlag, value ? "true" : "false"); }
  bool number_integer(int64_t value) { return scalar(Type::kNumber, std::to_string(value)); }
  bool number_unsigned(uint64_t value) { return scalar(Type::kNumber, std::to_string(value)); }
  bool number_float(double value, const std::string& spelling) {
    if (options_.form != JsonOptions::Form::kCanonical) return scalar(Type::kNumber, spelling);
    return scalar(Type::kNumber, nlohmann::json(value).dump());
  }
  bool string(std::string& text) { return scalar(Type::kText, decoded(text)); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(size_t /*size*/) { return open(Type::kObject); }
  bool start_array(size_t /*size*/) { return open(Type::kArray); }
  bool end_object() { return close(Type::kObject); }
  bool end_array() { return close(Type::kArray); }
  static bool parse_error(size_t /*at*/, const std::string& /*token*/,
                          const std::exception& /*error*/) {
    return false;
  }

  bool key(std::string& name) {
    if (skipped_depth_ > 0) return true;
    decoded(name);
    if (options_.keeps) {
      path_.back() = name;
      is_member_skipped_ = !options_.keeps(path_);
      has_key_ = true;
    }
    if (!is_member_skipped_) handler_.key(name);
    return true;
  }

 private:
  const std::string& decoded(std::string& text) const {
    if (options_.strings == JsonStrings::kBytes && has_text(text, "\xee"))
      text = restore_bytes(text);
    return text;
  }

  bool skips_value() {
    if (skipped_depth_ > 0) return true;
    if (!options_.keeps || path_.empty()) return false;
    if (std::exchange(has_key_, false)) return std::exchange(is_member_skipped_, false);
    return !options_.keeps(path_);
  }

  bool count_value() {
    if (++parser_.values_ > parser_.max_values_) parser_.fault_ = Fault::kTooManyValues;
    return parser_.fault_ == Fault::kNone;
  }

  bool scalar(Type type, std::string_view text) {
    if (skips_value()) return true;
    if (!count_value()) return false;
    handler_.scalar(type, text);
    return true;
  }

  bool open(Type type) {
    if (skips_value()) {
      ++skipped_depth_;
      return true;
    }
    if (++depth_ > options_.max_depth) parser_.fault_ = Fault::kTooDeep;
    if (!count_value()) return false;
    if (options_.keeps) path_.emplace_back();
    handler_.open(type);
    return true;
  }

  bool close(Type type) {
    if (skipped_depth_ > 0) {
      --skipped_depth_;
      return true;
    }
    --depth_;
    if (options_.keeps) path_.pop_back();
    handler_.close(type);
    return parser_.fault_ == Fault::kNone;
  }

  JsonParser& parser_;
  const JsonOptions& options_;
  JsonHandler& handler_;
  size_t depth_ = 0;
  // For the option `keeps`:
  Strings path_;
  size_t skipped_depth_ = 0;
  bool has_key_ = false;
  bool is_member_skipped_ = false;
};

class JsonParser::TreeBuilder final : public JsonHandler {
 public:
  explicit TreeBuilder(JsonParser& parser) : parser_(parser) {}

  void key(std::string_view name) override {
    key_ = name;
    key_line_ = parser_.line();
  }
  void scalar(JsonValue::Type type, std::string_view text) override {
    add(JsonValue(type, std::string(text), parser_.line()));
  }
  // An array or an object that is a member is on the line of its key.
  void open(JsonValue::Type type) override {
    const bool is_member = !open_.empty() && open_.back()->is_object();
    open_.push_back(&add(JsonValue(type, "", is_member ? key_line_ : parser_.line())));
  }
  void close(JsonValue::Type type) override {
    std::vector<JsonValue>& items = open_.back()->mutable_items();
    open_.pop_back();
    if (type != JsonValue::Type::kObject || items.size() < 2) return;
    const JsonOptions::Form form = parser_.options_.form;
    if (form == JsonOptions::Form::kCanonical) sort_and_drop_repeats(items);
    if (form == JsonOptions::Form::kUnambiguous && repeats_a_key(items))
      parser_.fault_ = Fault::kRepeatedKey;
  }

  JsonValue take() { return std::move(root_); }

 private:
  JsonValue& add(JsonValue value) {
    if (open_.empty()) return root_ = std::move(value);
    value.set_key(std::exchange(key_, {}));
    return open_.back()->mutable_items().emplace_back(std::move(value));
  }

  JsonParser& parser_;
  JsonValue root_;
  std::vector<JsonValue*> open_;
  std::string key_;
  size_t key_line_ = 0;
};

JsonParser::JsonParser(std::string_view json, JsonOptions options)
    : options_(std::move(options)),
      max_values_(
          options_.max_values.value_or(std::max(kMaxJsonValues, json.size() / kJsonBytesPerValue))),
      rest_(json) {
  if (options_.mends_surrogates && (has_text(json, "\\ud") || has_text(json, "\\uD"))) {
    mended_ = without_lone_surrogates(json);
    rest_ = mended_;
  }
}

Result<> JsonParser::run(JsonHandler& handler, bool must_end) {
  Events events(*this, handler);
  if (nlohmann::json::sax_parse(Input(*this), Input(*this), &events,
                                nlohmann::json::input_format_t::json, must_end))
    return {};
  if (fault_ == Fault::kTooDeep)
    return fail(concat("JSON nested more than ", options_.max_depth, " deep"));
  if (fault_ == Fault::kTooManyValues)
    return fail(ErrorKind::kTooLarge, concat("JSON with more than ", max_values_, " values"));
  if (fault_ == Fault::kRepeatedKey) return fail("JSON that has a key twice");
  fault_ = Fault::kSyntax;
  return fail("not valid JSON");
}

Result<> JsonParser::scan(JsonHandler& handler) {
  return run(handler, true);
}

Result<JsonValue> JsonParser::parse() {
  TreeBuilder builder(*this);
  TRY(run(builder, true));
  return builder.take();
}

JsonValue JsonParser::salvage() {
  TreeBuilder builder(*this);
  ignore_failure(run(builder, true));
  return builder.take();
}

Result<JsonValue> JsonParser::parse_next() {
  TreeBuilder builder(*this);
  TRY(run(builder, false));
  return builder.take();
}

Result<JsonValue> parse_json(std::string_view json, JsonOptions options) {
  return JsonParser(json, std::move(options)).parse();
}

Result<JsonValue> JsonValue::parse(std::string_view json) {
  return parse_json(json, {});
}

bool is_valid_json(std::string_view json, size_t max_depth) {
  IgnoringHandler handler;
  JsonParser parser(json, {.form = JsonOptions::Form::kAsWritten,
                           .strings = JsonStrings::kUnicode,
                           .max_depth = max_depth,
                           .max_values = SIZE_MAX});
  return parser.scan(handler).has_value();
}

std::string restore_bytes(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const CodePoint point = next_code_point(text);
    if (is_byte_escape(point.value)) {
      out += static_cast<char>(point.value - kByteEscapes);
    } else {
      out += text.substr(0, point.length);
    }
    text.remove_prefix(point.length);
  }
  return out;
}

}  // namespace redoubt
