#include "tools/scan/syntax/document.h"

#include "base/json_parser.h"
#include "base/relaxed_json.h"
#include "policy/toml_document.h"

namespace redoubt::scan {
namespace {

size_t line_of_place(std::string_view place) {
  return parse_unsigned(cut(cut(place, ':').after, ':').before).value_or(1);
}

Fault fault_of(const JsonParser& parser) {
  if (parser.fault() == JsonParser::Fault::kTooDeep) return too_deep(parser.line());
  if (parser.fault() == JsonParser::Fault::kTooManyValues) return too_many_values(parser.line());
  return {parser.line(), "this is not valid JSON",
          "look there, and just before, for a missing comma, straight quote or bracket"};
}

}  // namespace

Word word_of(const JsonValue& value) {
  return {value.scalar(), value.line()};
}

Words words_of(const JsonValue& value) {
  if (value.is_scalar()) return {word_of(value)};
  Words found;
  for (const JsonValue& item : value.items()) {
    if (value.is_array() && item.is_scalar()) found.push_back(word_of(item));
  }
  return found;
}

Fault fault_of_policy_error(const Error& error) {
  std::string message(trim(cut(cut(error.message, ':').after, ':').after));
  const size_t first = message.find_first_of("'\"");
  const size_t last = message.find_last_of("'\"");
  const std::string quoted = first < last ? message.substr(first, last - first) : "";
  // These quote the name of a key, where the others may quote a value.
  const bool names_a_key = has_any_of(message, "unknown must") && quoted.size() < 40 &&
                           quoted.find_first_not_of("abcdefghijklmnopqrstuvwxyz_' ") == quoted.npos;
  if (first != message.npos && !names_a_key) message.replace(first, last - first + 1, "(...)");
  // Some say a name or a host without quotes. Only plain words stay.
  Strings words = split(message, ' ');
  for (std::string& word : words) {
    if (word.find_first_not_of("abcdefghijklmnopqrstuvwxyz_'(),.:") != word.npos &&
        !is_one_of(word, "URL JSON TOML HTTP"))
      word = "(...)";
  }
  const bool fix_quotes_nothing =
      error.fix.starts_with("did you mean") || error.fix.starts_with("replace the");
  return {line_of_place(error.message), join(words, " "),
          fix_quotes_nothing ? error.fix : "mend that line; text goes in straight quotes"};
}

Documents read_json(const std::string& text) {
  const std::string strict = strict_json(text);
  JsonParser parser(strict, {.form = JsonOptions::Form::kAsWritten,
                             .strings = JsonStrings::kUnicode,
                             .max_depth = kMaxDepth,
                             .max_values = kMaxValues});
  Documents documents;
  while (!documents.fault && !parser.is_at_end()) {
    if (auto root = parser.parse_next()) {
      documents.roots.push_back(std::move(*root));
    } else {
      documents.fault = fault_of(parser);
    }
  }
  return documents;
}

Documents read_toml(const std::string& text) {
  auto parsed = policy::parse_toml(text, "");
  if (parsed) return {{std::move(*parsed)}};
  Fault fault = fault_of_policy_error(parsed.error());
  fault.message = "this is not valid TOML";
  return {.fault = fault};
}

Fault too_many_values(size_t line) {
  return {line, concat("it has more than ", kMaxValues, " values, or 32 MiB, with its aliases"),
          "split the file, or use fewer aliases"};
}

Fault too_deep(size_t line) {
  return {line, concat("values are nested more than ", kMaxDepth, " deep"),
          "look for brackets that are not closed"};
}

}  // namespace redoubt::scan
