#include "gateway/examine/graphql.h"

#include "gateway/examine/json_walk.h"

namespace redoubt::gateway {
namespace {

constexpr size_t kMostFields = 12;

bool is_name_character(char byte) {
  return is_alphanumeric(byte) || byte == '_';
}

// Parsers differ on where strings and comments end, so the word counts wherever it stands.
bool names_a_mutation(std::string_view document) {
  constexpr std::string_view kWord = "mutation";
  for (size_t at = 0; (at = document.find(kWord, at)) != std::string_view::npos; ++at) {
    const size_t end = at + kWord.size();
    if ((at == 0 || !is_name_character(document[at - 1])) &&
        (end == document.size() || !is_name_character(document[end])))
      return true;
  }
  return false;
}

// Each name that is given arguments, likewise wherever it stands. It reads backwards, since a
// comment may come between a name and its "(".
void add_called_fields(std::string_view document, Strings& fields) {
  constexpr std::string_view kIgnored = " \t\r\n,\xef\xbb\xbf";
  constexpr size_t kLongestFieldName = 64;
  bool arguments_follow = false;
  bool next_line_has_arguments = false;
  char after = '\0';
  for (size_t end = document.size(); end > 0 && fields.size() <= kMostFields; --end) {
    const char byte = document[end - 1];
    if (byte == '\n' || byte == '\r') next_line_has_arguments = arguments_follow;
    if (contains(kIgnored, byte)) continue;
    if (arguments_follow && is_name_character(byte)) {
      size_t start = end;
      while (start > 0 && is_name_character(document[start - 1])) --start;
      std::string name(document.substr(start, std::min(end - start, kLongestFieldName)));
      if (!contains(fields, name)) fields.insert(fields.begin(), std::move(name));
    }
    // An operation's variables begin with "$".
    arguments_follow = byte == '#' ? next_line_has_arguments : byte == '(' && after != '$';
    after = byte;
  }
}

}  // namespace

Result<std::string> find_graphql_mutation(std::string_view json) {
  Strings fields;
  bool has_document = false;
  bool only_reads = true;
  TRY(walk_json(json, [&](const JsonVisit& value) {
    if (value.kind != JsonVisit::Kind::kText || value.path.empty() ||
        value.path[0] == "variables" || !equal_ignoring_case(value.path.back(), "query"))
      return;
    has_document = true;
    only_reads = only_reads && !names_a_mutation(value.text);
    add_called_fields(value.text, fields);
  }));
  if (!has_document) return fail("it has no query");
  if (only_reads) return std::string();
  if (fields.empty()) return "a GraphQL mutation";
  return concat("a GraphQL mutation (", fields.size() > kMostFields ? "too many to list: " : "",
                join(fields, ", "), ")");
}

}  // namespace redoubt::gateway
