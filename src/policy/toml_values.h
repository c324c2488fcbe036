#pragma once

#include <functional>

#include "policy/toml_view.h"

// Reading typed values from a TOML table, with errors that say where.
namespace redoubt::policy {

template <typename T>
using Parser = std::function<Result<T>(std::string_view)>;

template <typename T>
Result<T> read_value(const TomlView& value, const Parser<T>& parse) {
  constexpr bool kIsNumber = std::is_integral_v<T>;
  return located(parse(TRY(kIsNumber ? value.text_or_number() : value.text())), value.place());
}

// These leave the setting as it is where the key is absent.
template <typename T, typename Setting>
Result<> read_key(const TomlView& table, std::string_view key, const Parser<T>& parse,
                  Setting& setting) {
  if (const auto value = table.find(key)) setting = TRY(read_value(*value, parse));
  return {};
}

template <typename Setting>
Result<> read_flag(const TomlView& table, std::string_view key, Setting& setting) {
  if (const auto value = table.find(key)) setting = TRY(value->flag());
  return {};
}

template <typename T>
Result<> read_list(const TomlView& table, std::string_view key, const Parser<T>& parse,
                   std::vector<T>& list) {
  const auto value = table.find(key);
  if (!value) return {};
  list.clear();
  for (const TomlView& element : value->elements()) list.push_back(TRY(read_value(element, parse)));
  return {};
}

// An empty list reads as "none", while leaving the key out means "all".
inline Result<> refuse_empty(const TomlView& table, const Strings& keys) {
  for (const std::string& key : keys) {
    if (const auto value = table.find(key); value && value->elements().empty()) {
      return value->error(concat("'", key, "' is an empty list"), "fill it in, or remove the line");
    }
  }
  return {};
}

inline Result<std::string> as_written(std::string_view text) {
  return std::string(text);
}

}  // namespace redoubt::policy
