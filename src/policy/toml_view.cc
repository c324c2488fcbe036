#include "policy/toml_view.h"

#include "policy/values.h"

namespace redoubt::policy {

Failure TomlView::error(std::string_view message, std::string fix) const {
  return fail(concat(place(), ": ", message), std::move(fix));
}

Failure TomlView::wrong_type(std::string_view wanted) const {
  // In the order of JsonValue::Type.
  constexpr std::string_view kNames[] = {"a date", "true or false", "a number",
                                         "text",   "a list",        "a table"};
  const std::string_view found = kNames[static_cast<size_t>(value_->type())];
  return error(concat("'", key(), "' is ", found, ", and must be ", wanted),
               concat("write '", key(), "' as ", wanted));
}

Result<> TomlView::expect_table(const Strings& keys) const {
  for (const TomlView& member : TRY(members())) {
    if (contains(keys, member.key())) continue;
    return member.error(concat("unknown key '", member.key(), "'",
                               key().empty() ? "" : concat(" in '", key(), "'")),
                        suggest(member.key(), keys));
  }
  return {};
}

std::vector<TomlView> TomlView::items() const {
  std::vector<TomlView> views;
  views.reserve(value_->items().size());
  for (const JsonValue& item : value_->items()) views.emplace_back(item, file_);
  return views;
}

Result<std::vector<TomlView>> TomlView::members() const {
  if (!value_->is_object()) return wrong_type("a table");
  return items();
}

std::optional<TomlView> TomlView::find(std::string_view member) const {
  const JsonValue& found = (*value_)[member];
  if (!found.exists()) return std::nullopt;
  return TomlView(found, file_);
}

Result<TomlView> TomlView::require(std::string_view member) const {
  if (const auto found = find(member)) return *found;
  return error(concat("this '", key(), "' has no '", member, "'"),
               concat("add ", member, " = ..."));
}

std::vector<TomlView> TomlView::elements() const {
  return value_->is_array() ? items() : std::vector{*this};
}

Result<std::string> TomlView::text() const {
  if (!value_->is_text()) return wrong_type("text in quotes");
  if (contains(value_->text(), '\0'))
    return error(concat("'", key(), "' holds a NUL"), "remove it");
  return value_->text();
}

Result<std::string> TomlView::text_or_number() const {
  if (value_->type() == JsonValue::Type::kNumber) return value_->scalar();
  return text();
}

Result<bool> TomlView::flag() const {
  if (value_->type() != JsonValue::Type::kFlag) return wrong_type("true or false, without quotes");
  return value_->flag();
}

}  // namespace redoubt::policy
