#include "base/glob.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace redoubt {
namespace {

// Matches a sequence against a pattern in which some elements stand for any run. Only the last
// such element is ever retried, which keeps hostile input from taking exponential time.
template <typename Sequence, typename IsWildcard, typename Matches>
bool matches_with_wildcards(const Sequence& pattern, const Sequence& subject,
                            IsWildcard is_wildcard, Matches matches) {
  size_t at = 0;
  size_t after_wildcard = 0;
  size_t retry_from = 0;
  for (size_t next = 0; next < subject.size();) {
    if (at < pattern.size() && is_wildcard(pattern[at])) {
      after_wildcard = ++at;
      retry_from = next;
    } else if (at < pattern.size() && matches(pattern[at], subject[next])) {
      ++at;
      ++next;
    } else if (after_wildcard > 0) {
      at = after_wildcard;
      next = ++retry_from;
    } else {
      return false;
    }
  }
  while (at < pattern.size() && is_wildcard(pattern[at])) ++at;
  return at == pattern.size();
}

bool segment_matches(std::string_view pattern, std::string_view segment) {
  return matches_with_wildcards(
      pattern, segment, [](char element) { return element == '*'; },
      [](char left, char right) { return left == right; });
}

std::vector<std::string_view> segments(std::string_view path) {
  std::vector<std::string_view> found;
  found.reserve(std::ranges::count(path, '/') + 1);
  for (Halves halves{.after = path, .found = true}; halves.found;) {
    halves = cut(halves.after, '/');
    found.push_back(halves.before);
  }
  return found;
}

// A quick rejection: the pattern's text before its first star and after its last must match
// literally.
bool differs_at_an_end(std::string_view pattern, std::string_view path) {
  const size_t most = std::min(pattern.size(), path.size());
  for (size_t at = 0; at < most && pattern[at] != '*'; ++at) {
    if (pattern[at] != path[at]) return true;
  }
  for (size_t back = 1; back <= most && pattern[pattern.size() - back] != '*'; ++back) {
    if (pattern[pattern.size() - back] != path[path.size() - back]) return true;
  }
  return false;
}

}  // namespace

bool glob_matches(std::string_view pattern, std::string_view path) {
  if (differs_at_an_end(pattern, path)) return false;
  if (!has_text(pattern, "/") && !has_text(path, "/")) return segment_matches(pattern, path);
  return matches_with_wildcards(
      segments(pattern), segments(path), [](std::string_view element) { return element == "**"; },
      segment_matches);
}

}  // namespace redoubt
