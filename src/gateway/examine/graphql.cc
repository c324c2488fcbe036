#include "gateway/examine/graphql.h"

#include <optional>

#include "gateway/examine/json_walk.h"
#include "policy/catalogue/gitlab_secrets.h"

namespace redoubt::gateway {
namespace {

constexpr size_t kMostFields = 12;
constexpr size_t kLongestFieldName = 64;
constexpr std::string_view kStoredDocumentKeys[] = {"id", "documentid", "doc_id", "queryid",
                                                    "operationid"};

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

// Takes the next token from a document, or returns an empty one at its end. Returns nothing where
// parsers could differ: at a comment, a block string, a line break in a string, or a stray byte.
std::optional<std::string_view> next_token(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n,"), rest.size()));
  if (rest.empty()) return rest;
  size_t size = 1;
  if (is_name_character(rest[0])) {
    while (size < rest.size() && is_name_character(rest[size])) ++size;
  } else if (rest[0] == '"') {
    while (size < rest.size() && rest[size] != '"') size += rest[size] == '\\' ? 2 : 1;
    ++size;
    if (size > rest.size() || rest.starts_with(R"(""")") ||
        rest.substr(0, size).find_first_of("\r\n") != std::string_view::npos)
      return std::nullopt;
  } else if (!has_text("!$()+-.:=@[]{}", rest.substr(0, 1))) {
    return std::nullopt;
  }
  const std::string_view token = rest.substr(0, size);
  rest.remove_prefix(size);
  return token;
}

// Collects the outermost fields of each mutation in a document.
class MutationReader {
 public:
  explicit MutationReader(Strings& names) : names_(names) {}

  // False if the names are not certain.
  bool read(std::string_view document) {
    for (std::string_view previous;;) {
      const std::optional<std::string_view> token = next_token(document);
      if (!token || token->empty()) return token && braces_ == 0 && parentheses_ == 0;
      if (!take(*token, previous)) return false;
      previous = *token;
    }
  }

 private:
  bool take(std::string_view token, std::string_view previous) {
    if (token == "(" || token == ")") parentheses_ += token == "(" ? 1 : -1;
    if (parentheses_ > 0) return true;
    if (token == "{" || token == "}") braces_ += token == "{" ? 1 : -1;
    if (parentheses_ < 0 || braces_ < 0) return false;
    if (braces_ == 0) is_mutation_ = token == "mutation" || (is_mutation_ && token != "}");
    if (!is_mutation_ || braces_ != 1) return true;
    if (token == ":") {
      // What came before was an alias.
      if (names_.empty() || names_.back() != previous) return false;
      names_.pop_back();
    } else if (is_name_character(token[0]) && previous != "@") {
      names_.emplace_back(token);
    }
    // A fragment could bring any field.
    return token != "." && token.size() <= kLongestFieldName && names_.size() <= net::kMaxMutations;
  }

  Strings& names_;
  int braces_ = 0;
  int parentheses_ = 0;
  bool is_mutation_ = false;
};

}  // namespace

Result<net::GraphQlFacts> find_graphql_mutations(std::string_view json) {
  Strings fields;
  Strings mutations;
  bool has_document = false;
  bool only_reads = true;
  bool is_certain = true;
  net::GraphQlFacts facts;
  TRY(walk_json(json, [&](const JsonVisit& value) {
    if (value.kind != JsonVisit::Kind::kText || value.path.empty() || value.path[0] == "variables")
      return;
    // A server may run the stored document that one of these names, in place of the query.
    if (contains(kStoredDocumentKeys, lower_case(value.path.back()))) is_certain = false;
    if (!equal_ignoring_case(value.path.back(), "query")) return;
    has_document = true;
    if (policy::catalogue::names_gitlab_secret(value.text)) facts.names_secret = true;
    add_called_fields(value.text, fields);
    if (!names_a_mutation(value.text)) return;
    only_reads = false;
    is_certain = is_certain && MutationReader(mutations).read(value.text);
  }));
  if (!has_document) return fail("it has no query");
  if (only_reads) return facts;
  facts.finding = "a GraphQL mutation";
  if (is_certain && !mutations.empty()) {
    facts.finding += concat(" (", join(mutations, ", "), ")");
    facts.mutations = std::move(mutations);
  } else if (!fields.empty()) {
    facts.finding += concat(" (", fields.size() > kMostFields ? "too many to list: " : "",
                            join(fields, ", "), ")");
  }
  return facts;
}

}  // namespace redoubt::gateway
