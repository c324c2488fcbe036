#include "base/json.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/json_writer.h"

namespace redoubt {
namespace {

void append_key(std::string& members, std::string_view key) {
  constexpr size_t kUsualSize = 480;
  if (members.empty()) {
    members.reserve(kUsualSize);
  } else {
    members += ',';
  }
  append_json_string(members, key);
  members += ':';
}

template <typename Integer>
std::optional<Integer> whole_number(std::string_view spelling) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(spelling.begin(), spelling.end(), number);
  return error == std::errc() && end == spelling.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

std::string json_string(std::string_view bytes) {
  std::string out;
  append_json_string(out, bytes);
  return out;
}

std::string json_array(const Strings& values) {
  return concat("[", join(values, ","), "]");
}

JsonObject& JsonObject::raw(std::string_view key, std::string_view json) {
  append_key(members_, key);
  members_ += json;
  return *this;
}

JsonObject& JsonObject::text(std::string_view key, std::string_view value) {
  append_key(members_, key);
  append_json_string(members_, value);
  return *this;
}

JsonObject& JsonObject::texts(std::string_view key, const Strings& values) {
  Strings quoted;
  for (const std::string& value : values) quoted.push_back(json_string(value));
  return raw(key, json_array(quoted));
}

JsonObject& JsonObject::number(std::string_view key, int64_t value) {
  return raw(key, std::to_string(value));
}

JsonObject& JsonObject::flag(std::string_view key, bool value) {
  return raw(key, value ? "true" : "false");
}

JsonObject& JsonObject::extend(const JsonObject& other) {
  if (!members_.empty() && !other.members_.empty()) members_ += ',';
  members_ += other.members_;
  return *this;
}

JsonValue::JsonValue(Type type, std::string scalar, size_t line)
    : type_(type), exists_(true), line_(static_cast<uint32_t>(line)), scalar_(std::move(scalar)) {}

JsonValue JsonValue::array(std::vector<JsonValue> elements) {
  JsonValue value(Type::kArray);
  value.items_ = std::move(elements);
  return value;
}

const JsonValue& JsonValue::operator[](std::string_view key) const {
  static const JsonValue absent;
  if (!is_object()) return absent;
  const auto found = std::ranges::find(items_.rbegin(), items_.rend(), key, &JsonValue::key_);
  return found == items_.rend() ? absent : *found;
}

JsonValue* JsonValue::find(std::string_view key) {
  if (!is_object()) return nullptr;
  const auto found = std::ranges::find(items_.rbegin(), items_.rend(), key, &JsonValue::key_);
  return found == items_.rend() ? nullptr : &*found;
}

const std::string& JsonValue::text() const {
  static const std::string none;
  return is_text() ? scalar_ : none;
}

Strings JsonValue::texts() const {
  Strings values;
  for (const JsonValue& item : items_) values.push_back(item.text());
  return values;
}

int64_t JsonValue::number() const {
  if (type_ != Type::kNumber) return 0;
  if (scalar_.starts_with('-')) return whole_number<int64_t>(scalar_).value_or(0);
  return static_cast<int64_t>(whole_number<uint64_t>(scalar_).value_or(0));
}

std::string JsonValue::str() const {
  return format_json(*this, {});
}

void JsonValue::become(Type type) {
  if (std::exchange(type_, type) == type) return;
  exists_ = true;
  scalar_.clear();
  items_.clear();
}

void JsonValue::set(std::string_view key, JsonValue value) {
  value.key_ = key;
  become(Type::kObject);
  erase(value.key_);
  items_.push_back(std::move(value));
}

void JsonValue::set_text(std::string_view key, std::string text) {
  set(key, JsonValue(Type::kText, std::move(text)));
}

void JsonValue::set_flag(std::string_view key, bool flag) {
  set(key, JsonValue(Type::kFlag, flag ? "true" : "false"));
}

JsonValue& JsonValue::object_at(std::string_view key) {
  if (JsonValue* member = find(key); member != nullptr && member->is_object()) return *member;
  set(key, JsonValue(Type::kObject));
  return items_.back();
}

void JsonValue::erase(std::string_view key) {
  if (is_object()) std::erase_if(items_, [&](const JsonValue& item) { return item.key_ == key; });
}

void JsonValue::push_text(std::string text) {
  become(Type::kArray);
  items_.emplace_back(Type::kText, std::move(text));
}

void JsonValue::replace_text(std::string text) {
  if (is_text()) scalar_ = std::move(text);
}

Result<> check_format_version(int64_t found, int64_t supported, std::string_view what) {
  if (found > supported) {
    return fail(
        concat(what, " has format version ", found, ", and this redoubt reads version ", supported),
        "use the newer redoubt that wrote it");
  }
  if (found < 1) return fail(concat(what, " is damaged: it has no format version"));
  return {};
}

}  // namespace redoubt
