#include "secrets/fields.h"

#include <ctime>

#include "base/crypto.h"
#include "base/relaxed_json.h"

namespace redoubt::secrets {
namespace {

Result<std::string> json_field(const JsonValue& object, std::string_view field) {
  // A key may have dots of its own, as a host's name does.
  for (const JsonValue& member : object.items()) {
    const std::string& key = member.key();
    if (field.starts_with(key + ".") && member.type() == JsonValue::Type::kObject) {
      std::string found = TRY(json_field(member, field.substr(key.size() + 1)));
      if (!found.empty()) return found;
    }
    if (field != key || member.type() == JsonValue::Type::kNull) continue;
    if (member.type() == JsonValue::Type::kText) return member.text();
    if (member.type() == JsonValue::Type::kNumber) return member.str();
    return fail(concat("its field '", key, "' is not text"),
                "name the field that holds the key itself");
  }
  return std::string();
}

std::string_view unquoted(std::string_view value) {
  value = trim(value);
  if (value.starts_with('"') || value.starts_with('\'')) {
    if (const Halves quoted = cut(value.substr(1), value[0]); quoted.found) return quoted.before;
  }
  return trim(value.substr(0, std::min(value.find(" #"), value.find("\t#"))));
}

// The last assignment counts, as it would in a shell.
std::string assigned_field(std::string_view text, std::string_view field) {
  std::string found;
  std::string section;
  for (const std::string& raw : split(text, '\n')) {
    std::string_view line = trim(raw);
    if (line.starts_with('[')) section = concat(trim(cut(line.substr(1), ']').before), ".");
    if (line.starts_with("export ") || line.starts_with("export\t")) line.remove_prefix(7);
    const Halves assignment = cut(line, '=');
    if (assignment.found && concat(section, trim(assignment.before)) == field)
      found = unquoted(assignment.after);
  }
  return found;
}

}  // namespace

Result<std::string> read_field(std::string_view text, const std::string& field) {
  const bool is_json = trim(text).starts_with('{') || has_text(text, "\n{");
  if (std::string found = assigned_field(text, field); !is_json || !found.empty()) return found;
  return json_field(TRY(or_fix(JsonValue::parse(strict_json(text)), "check that it is whole")),
                    field);
}

JsonValue web_token_claims(std::string_view token) {
  const Strings parts = split(token, '.');
  if (parts.size() != 3) return {};
  std::string claims = replace_all(replace_all(parts[1], "-", "+"), "_", "/");
  claims.append((4 - (claims.size() % 4)) % 4, '=');
  return JsonValue::parse(from_base64(claims).value_or("")).value_or(JsonValue());
}

std::optional<int64_t> parse_expiry(std::string_view text) {
  if (const JsonValue claims = web_token_claims(text);
      claims["exp"].type() == JsonValue::Type::kNumber)
    return parse_expiry(claims["exp"].str());
  constexpr uint64_t kLatestSecond = 9'000'000'000;
  constexpr int64_t kSecond = 1'000'000'000;
  if (const auto number = parse_unsigned(cut(text, '.').before)) {
    const uint64_t seconds = *number > 10 * kLatestSecond ? *number / 1000 : *number;
    return static_cast<int64_t>(std::min(seconds, kLatestSecond)) * kSecond;
  }
  const std::string spelled = replace_all(upper_case(text), " ", "T");
  std::tm time{};
  const char* rest = strptime(spelled.c_str(), "%Y-%m-%dT%H:%M:%S", &time);
  if (rest == nullptr) return std::nullopt;
  while (*rest == '.' || (*rest >= '0' && *rest <= '9')) ++rest;
  if (rest = strptime(rest, "%z", &time); rest == nullptr || *rest != 0) return std::nullopt;
  const long offset = time.tm_gmtoff;
  return std::clamp<int64_t>(timegm(&time) - offset, 0, kLatestSecond) * kSecond;
}

}  // namespace redoubt::secrets
