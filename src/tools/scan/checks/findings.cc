#include "tools/scan/checks/findings.h"

#include <algorithm>
#include <tuple>

#include "tools/scan/checks/secrets.h"

namespace redoubt::scan {
namespace {

// Cutting a longer text short could leave a part of a secret that no longer looks like one.
constexpr size_t kLongestQuote = 160;

}  // namespace

void Findings::add(std::string_view rule, size_t line, std::string_view what,
                   std::string_view quoted) {
  if (is_full()) return;
  drafts_.push_back(
      {find_rule(rule), line, container_, what, std::string(quoted.substr(0, kLongestQuote + 1))});
  if (drafts_.back().rule == nullptr) std::abort();
}

void Findings::keep_secret(std::string_view value) {
  if (!is_full() && value.size() >= 4 && value.size() <= kLongestQuote) secrets_.emplace(value);
}

std::string Findings::quote(const std::string& text) const {
  const auto is_in_text = [&](const std::string& secret) { return has_text(text, secret); };
  if (text.size() > kLongestQuote) return "(too long to show)";
  if (may_contain_a_key(text) || std::ranges::any_of(secrets_, is_in_text)) return "(not shown)";
  return concat("'", text, "'");
}

std::vector<Finding> Findings::finish(const std::string& file) const {
  std::set<std::tuple<size_t, const Rule*, std::string>> sorted;
  for (const Draft& draft : drafts_) {
    // A name that a script computes from a variable would mean nothing in a message.
    const std::string& written = draft.container->name;
    const std::string name = written.substr(0, has_text(written, "$") ? 0 : kLongestQuote + 1);
    const std::string& kind = draft.container->kind;
    std::string message =
        concat(name.empty() && !kind.starts_with("the ") ? "the " : "",
               may_contain_a_key(kind) ? "object" : kind, name.empty() ? "" : " " + quote(name),
               " ", replace_all(std::string(draft.what), "{}", quote(draft.quoted)));
    sorted.emplace(std::max<size_t>(draft.line, 1), draft.rule, std::move(message));
  }
  std::vector<Finding> findings;
  findings.reserve(sorted.size());
  for (const auto& [line, rule, message] : sorted) findings.push_back({file, line, rule, message});
  return findings;
}

}  // namespace redoubt::scan
