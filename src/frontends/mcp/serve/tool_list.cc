#include "frontends/mcp/serve/tool_list.h"

#include "base/embedded.h"

EMBEDDED_FILE(mcp_tools)

namespace redoubt::mcp {
namespace {

using Type = JsonValue::Type;

// Of a schema, only what tools.json uses.
Result<> check_value(const JsonValue& value, const JsonValue& schema) {
  const std::string& type = schema["type"].text();
  if (type == "boolean" && value.type() != Type::kFlag) return fail("it must be true or false");
  if (type == "string" && value.type() != Type::kText) return fail("it must be a string");
  const Strings choices = schema["enum"].texts();
  if (!choices.empty() && !contains(choices, value.text()))
    return fail("it must be " + join(choices, " or "));
  if (type != "integer") return {};
  const int64_t least = schema["minimum"].number();
  const int64_t most =
      schema["maximum"].type() == Type::kNumber ? schema["maximum"].number() : INT64_MAX;
  const bool is_whole = value.str() == std::to_string(value.number());
  if (is_whole && value.number() >= least && value.number() <= most) return {};
  return fail(concat("it must be a whole number from ", least, " to ", most));
}

Result<> check_object(const JsonValue& arguments, const JsonValue& schema) {
  Strings known;
  for (const JsonValue& property : schema["properties"].items()) known.push_back(property.key());
  for (const JsonValue& argument : arguments.items()) {
    const std::string& name = argument.key();
    if (!contains(known, name)) {
      return fail(concat("there is no argument '", name.substr(0, 100), "'"),
                  "the arguments are " + join(known, ", "));
    }
    // Models write null for what they mean to leave out.
    if (argument.type() != Type::kNull)
      TRY(located(check_value(argument, schema["properties"][name]), name));
  }
  for (const std::string& name : schema["required"].texts()) {
    if (arguments[name].type() == Type::kNull) return fail(concat("'", name, "' is missing"));
  }
  return {};
}

}  // namespace

const JsonValue& tool_list() {
  static const JsonValue tools = JsonValue::parse(mcp_tools()).value_or(JsonValue());
  return tools;
}

Result<> check_arguments(const std::string& tool, const JsonValue& arguments) {
  for (const JsonValue& known : tool_list().items()) {
    if (known["name"].text() == tool) return check_object(arguments, known["inputSchema"]);
  }
  return Failure(
      {.message = concat("there is no tool '", tool, "'"), .kind = ErrorKind::kNotFound});
}

}  // namespace redoubt::mcp
