#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// Strings in our JSON may hold any bytes. A byte that is not UTF-8 is written as the private-use
// character U+EF00 plus its value, and so is each byte of a real character in U+EF80..U+EFFF.
namespace redoubt {

std::string json_string(std::string_view bytes);
// An array of values that are JSON already.
std::string json_array(const Strings& values);

// Writes an object, with its members in the order given.
class JsonObject {
 public:
  JsonObject& text(std::string_view key, std::string_view value);
  JsonObject& texts(std::string_view key, const Strings& values);
  JsonObject& number(std::string_view key, int64_t value);
  JsonObject& flag(std::string_view key, bool value);
  JsonObject& raw(std::string_view key, std::string_view json);
  JsonObject& extend(const JsonObject& other);
  std::string str() const { return concat("{", members_, "}"); }

 private:
  std::string members_;
};

// The one document tree: JSON, TOML and YAML are all read into it. Asking for what is absent, or of
// another type, gives an empty answer.
class JsonValue {
 public:
  enum class Type : uint8_t { kNull, kFlag, kNumber, kText, kArray, kObject };

  // With the default options and limits of base/json_parser.h.
  static Result<JsonValue> parse(std::string_view json);
  static JsonValue array(std::vector<JsonValue> elements);

  // An absent value, whose type is null.
  JsonValue() = default;
  explicit JsonValue(Type type, std::string scalar = {}, size_t line = 0);

  Type type() const { return type_; }
  // True of a null that was written, too.
  bool exists() const { return exists_; }
  bool is_text() const { return type_ == Type::kText; }
  bool is_array() const { return type_ == Type::kArray; }
  bool is_object() const { return type_ == Type::kObject; }
  // A text, a number or a flag.
  bool is_scalar() const { return type_ != Type::kNull && !is_array() && !is_object(); }

  // Of two members with one key, the later.
  const JsonValue& operator[](std::string_view key) const;
  const std::string& text() const;
  Strings texts() const;
  // 0 unless it is written as a whole number.
  int64_t number() const;
  bool flag() const { return type_ == Type::kFlag && scalar_ == "true"; }
  // A text, or the spelling of a number or a flag.
  const std::string& scalar() const { return scalar_; }
  // The elements of an array, or the members of an object.
  const std::vector<JsonValue>& items() const { return items_; }
  // Of a member of an object, its name.
  const std::string& key() const { return key_; }
  // Where it was written, counting from 1. 0 if it was not parsed.
  size_t line() const { return line_; }
  // The value as JSON again.
  std::string str() const;

  // Null where the member is absent.
  JsonValue* find(std::string_view key);
  std::vector<JsonValue>& mutable_items() { return items_; }
  // These put the member last, and first make this value an object if it is not one.
  void set(std::string_view key, JsonValue value);
  void set_text(std::string_view key, std::string text);
  void set_flag(std::string_view key, bool flag);
  // The member, which is set to an empty object unless it is an object.
  JsonValue& object_at(std::string_view key);
  void erase(std::string_view key);
  // First makes this value an array if it is not one.
  void push_text(std::string text);
  // Does nothing unless this value is a text.
  void replace_text(std::string text);
  void set_key(std::string key) { key_ = std::move(key); }
  void set_line(size_t line) { line_ = static_cast<uint32_t>(line); }

 private:
  void become(Type type);

  Type type_ = Type::kNull;
  bool exists_ = false;
  uint32_t line_ = 0;
  std::string key_;
  std::string scalar_;
  std::vector<JsonValue> items_;
};

// Refuses a stored file that a later release wrote, or that has no version.
Result<> check_format_version(int64_t found, int64_t supported, std::string_view what);

}  // namespace redoubt
