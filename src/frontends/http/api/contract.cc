#include "frontends/http/api/contract.h"

#include <algorithm>
#include <map>

#include "base/embedded.h"
#include "base/path.h"
#include "base/unicode.h"
#include "net/request_target.h"
#include "policy/values.h"

EMBEDDED_FILE(openapi_file)

namespace redoubt::http {
namespace {

using JsonType = JsonValue::Type;

bool is_present(const JsonValue& value) {
  return value.type() != JsonType::kNull;
}

bool has_type(const JsonValue& value, std::string_view type) {
  if (type == "integer")
    return value.type() == JsonType::kNumber && value.str() == concat(value.number());
  if (type == "number") return value.type() == JsonType::kNumber;
  if (type == "boolean") return value.type() == JsonType::kFlag;
  if (type == "string") return value.type() == JsonType::kText;
  return value.type() == (type == "array" ? JsonType::kArray : JsonType::kObject);
}

size_t count_characters(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(next_code_point(text).length);
  return count;
}

Result<> check_bounds(const JsonValue& schema, const JsonValue& value, const std::string& name) {
  const auto outside = [&](std::string_view bound, const JsonValue& limit) {
    return fail_input(concat(name, " must ", bound, " ", limit.number()));
  };
  if (const JsonValue& least = schema["minimum"];
      is_present(least) && value.number() < least.number())
    return outside("be at least", least);
  if (const JsonValue& most = schema["maximum"]; is_present(most) && value.number() > most.number())
    return outside("be at most", most);
  if (const JsonValue& most = schema["maxLength"];
      is_present(most) && std::cmp_greater(count_characters(value.text()), most.number()))
    return outside("have a length of at most", most);
  if (const JsonValue& least = schema["minItems"]; is_present(least) &&
                                                   value.type() == JsonType::kArray &&
                                                   std::ssize(value.items()) < least.number())
    return outside("have a length of at least", least);
  const Strings choices = schema["enum"].texts();
  if (choices.empty() || contains(choices, value.text())) return {};
  return fail_input(concat(name, " cannot be '", value.text().substr(0, 80), "'"),
                    policy::suggest(value.text().substr(0, 80), choices));
}

Failure unknown_name(std::string_view kind, const std::string& name, const Strings& known) {
  const std::string shown = name.substr(0, 80);
  return fail_input(concat("there is no ", kind, " '", shown, "' here"),
                    known.empty() ? "leave it out" : policy::suggest(shown, known));
}

// What is not of the type stays a string, for the check to refuse.
std::string query_value_json(const std::string& type, const Strings& values) {
  if (type == "array") {
    Strings quoted;
    for (const std::string& value : values) quoted.push_back(json_string(value));
    return json_array(quoted);
  }
  std::string word = lower_case(values[0]);
  if (type == "boolean" && (word == "true" || word == "false")) return word;
  const auto number = parse_unsigned(word);
  return type == "integer" && number ? concat(*number) : json_string(values[0]);
}

}  // namespace

std::string_view ApiContract::text() {
  return openapi_file();
}

Result<ApiContract> ApiContract::load() {
  ApiContract contract;
  contract.document_ = TRY(located(JsonValue::parse(text()), "openapi.json"));
  return contract;
}

ApiContract::Match ApiContract::match(std::string_view method, std::string_view path) const {
  const Strings segments = split(path, '/');
  for (const JsonValue& route : document_["paths"].items()) {
    const Strings pattern = split(route.key(), '/');
    Match found;
    const auto fits = [&](const std::string& wanted, const std::string& segment) {
      if (wanted.starts_with('{')) found.names.push_back(net::decode_escapes(segment));
      return wanted.starts_with('{') || wanted == segment;
    };
    // With an id left empty, a path must not become another route's.
    if (!std::ranges::equal(pattern, segments, fits) || path != "/" + join(segments, "/")) continue;
    for (const JsonValue& operation : route.items()) {
      found.methods.push_back(upper_case(operation.key()));
      if (found.methods.back() == method) found.operation = &operation;
    }
    return found;
  }
  return {};
}

Result<JsonValue> ApiContract::read_query(const JsonValue& operation,
                                          std::string_view query) const {
  std::map<std::string, Strings> given;
  for (net::Parameter& one : net::parse_query(replace_all(std::string(query), "+", " ")))
    given[one.name].push_back(std::move(one.value));
  JsonObject typed;
  Strings known;
  for (const JsonValue& parameter : operation["parameters"].items()) {
    if (parameter["in"].text() != "query") continue;
    const std::string& name = known.emplace_back(parameter["name"].text());
    const std::string& type = parameter["schema"]["type"].text();
    const auto values = given.extract(name);
    if (!values && parameter["required"].flag())
      return fail_input(concat("the parameter ", name, " is missing"), concat("add ?", name, "="));
    if (!values) continue;
    if (values.mapped().size() > 1 && type != "array")
      return fail_input(concat("the parameter ", name, " is given twice"), "give it once");
    const std::string json = query_value_json(type, values.mapped());
    TRY(check_value(parameter["schema"], TRY(JsonValue::parse(json)), name));
    typed.raw(name, json);
  }
  if (!given.empty()) return unknown_name("parameter", given.begin()->first, known);
  return JsonValue::parse(typed.str());
}

Result<> ApiContract::check_value(const JsonValue& schema, const JsonValue& value,
                                  const std::string& name) const {
  if (const std::string& reference = schema["$ref"].text(); !reference.empty())
    return check_value(document_["components"]["schemas"][base_name(reference)], value, name);
  const JsonValue& type = schema["type"];
  const Strings types = type.text().empty() ? type.texts() : Strings{type.text()};
  if (std::ranges::none_of(types, [&](const std::string& one) { return has_type(value, one); }))
    return fail_input(concat(name, " must be of the type ", join(types, " or ")));
  TRY(check_bounds(schema, value, name));
  if (value.type() == JsonType::kObject) return check_members(schema, value, name);
  const std::string each = "each of " + name;
  for (const JsonValue& item : value.items()) TRY(check_value(schema["items"], item, each));
  return {};
}

Result<> ApiContract::check_members(const JsonValue& schema, const JsonValue& object,
                                    const std::string& name) const {
  const JsonValue& others = schema["additionalProperties"];
  for (const JsonValue& member : object.items()) {
    if (const JsonValue& own = schema["properties"][member.key()]; is_present(own)) {
      TRY(check_value(own, member, member.key()));
    } else if (others.type() == JsonType::kObject) {
      TRY(check_value(others, member, "each of " + name));
    } else {
      Strings known;
      for (const JsonValue& field : schema["properties"].items()) known.push_back(field.key());
      return unknown_name("field", member.key(), known);
    }
  }
  for (const std::string& field : schema["required"].texts()) {
    if (!is_present(object[field])) return fail_input(concat(name, " has no field ", field));
  }
  return {};
}

}  // namespace redoubt::http
