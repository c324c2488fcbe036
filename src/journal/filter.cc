#include "journal/filter.h"

#include <algorithm>

#include "journal/record.h"
#include "journal/record_kinds.h"

namespace redoubt::journal {
namespace {

Strings listed(const Strings& lists) {
  Strings words;
  for (const std::string& word : split(join(lists, ","), ','))
    words.push_back(lower_case(trim(word)));
  if (words.empty() && !lists.empty()) words.emplace_back();
  return words;
}

std::string_view family_of(std::string_view type) {
  return cut(type, '.').before;
}

}  // namespace

Result<RecordFilter> RecordFilter::parse(const Strings& types, const Strings& verdicts) {
  RecordFilter filter;
  for (const std::string& word : listed(types)) TRY(filter.add_type(word));
  for (const std::string& word : listed(verdicts)) TRY(filter.add_verdict(word));
  return filter;
}

Result<> RecordFilter::add_type(const std::string& word) {
  Strings known;
  for (const RecordKind& kind : record_kinds()) {
    const bool is_family =
        family_of(kind.type) == word || concat(family_of(kind.type), ".*") == word;
    if (is_family || kind.type == word || kind.label == word) {
      types_.emplace_back(is_family ? family_of(kind.type) : kind.type);
      return {};
    }
    known.emplace_back(kind.type);
  }
  const std::string near = nearest_word(word, known);
  return fail_input(
      concat("'", word, "' is not a type of record"),
      near.empty() ? "use one of " + join(known, ", ") : concat("did you mean '", near, "'?"));
}

Result<> RecordFilter::add_verdict(const std::string& word) {
  const bool allows = contains(Strings{"allow", "allowed", "approved"}, word);
  if (!allows && !contains(Strings{"deny", "denied", "refused"}, word))
    return fail_input(concat("'", word, "' is not a verdict"), "use allow or deny");
  verdicts_.emplace_back(allows ? "allow" : "deny");
  return {};
}

bool RecordFilter::passes(std::string_view line) const {
  if (!types_.empty()) {
    const std::string_view type = envelope_of(line).value_or(Envelope()).type;
    if (!contains(types_, type) && !contains(types_, family_of(type))) return false;
  }
  // Most lines need not be parsed.
  return verdicts_.empty() || std::ranges::any_of(verdicts_, [line](const std::string& verdict) {
           return has_text(line, verdict) &&
                  JsonValue::parse(line).value_or(JsonValue())["verdict"].text() == verdict;
         });
}

}  // namespace redoubt::journal
