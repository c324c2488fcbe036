#include "workspace/line_diff.h"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <vector>

#include <dtl/dtl.hpp>

#include "base/text.h"

namespace redoubt::workspace {
namespace {

constexpr size_t kContext = 3;
// The exact search takes up to the product of the two lengths, which a hostile file can reach.
constexpr size_t kMaxExactProduct = 4'000'000;

using Lines = std::vector<std::string_view>;
using Numbers = std::span<const int>;

Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

// A line that each side has once, as near the middle as there is one.
std::optional<std::pair<size_t, size_t>> find_anchor(Numbers before, Numbers after) {
  struct Seen {
    int before = 0;
    int after = 0;
    size_t place_after = 0;
  };
  std::unordered_map<int, Seen> seen;
  for (const int line : before) ++seen[line].before;
  for (size_t i = 0; i < after.size(); ++i) {
    ++seen[after[i]].after;
    seen[after[i]].place_after = i;
  }
  const size_t middle = before.size() / 2;
  for (size_t step = 0; step <= middle; ++step) {
    for (const size_t at : {middle - step, std::min(middle + step, before.size() - 1)}) {
      const Seen& line = seen[before[at]];
      if (line.before == 1 && line.after == 1) return std::pair{at, line.place_after};
    }
  }
  return std::nullopt;
}

// Appends a mark for each line: ' ' kept, '-' removed or '+' added.
void write_script(Numbers before, Numbers after, int splits_left, std::string& script) {
  const size_t head = std::ranges::mismatch(before, after).in1 - before.begin();
  before = before.subspan(head);
  after = after.subspan(head);
  const size_t tail =
      std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend()).first -
      before.rbegin();
  before = before.first(before.size() - tail);
  after = after.first(after.size() - tail);

  script.append(head, ' ');
  const size_t product = before.size() * after.size();
  const auto anchor =
      product > kMaxExactProduct && splits_left > 0 ? find_anchor(before, after) : std::nullopt;
  if (anchor) {
    write_script(before.first(anchor->first), after.first(anchor->second), splits_left - 1, script);
    write_script(before.subspan(anchor->first), after.subspan(anchor->second), splits_left - 1,
                 script);
  } else if (product == 0 || product > kMaxExactProduct) {
    script.append(before.size(), '-').append(after.size(), '+');
  } else {
    dtl::Diff<int> exact({before.begin(), before.end()}, {after.begin(), after.end()});
    exact.compose();
    for (const auto& [line, edit] : exact.getSes().getSequence()) {
      const char changed = edit.type == dtl::SES_ADD ? '+' : '-';
      script += edit.type == dtl::SES_COMMON ? ' ' : changed;
    }
  }
  script.append(tail, ' ');
}

std::string make_script(const Lines& before, const Lines& after) {
  std::unordered_map<std::string_view, int> numbers;
  const auto numbered = [&](const Lines& lines) {
    std::vector<int> out;
    out.reserve(lines.size());
    for (const auto line : lines)
      out.push_back(numbers.emplace(line, numbers.size()).first->second);
    return out;
  };
  const std::vector<int> old_numbers = numbered(before);
  std::string script;
  write_script(old_numbers, numbered(after), 24, script);
  // Within a run of changes, removals are shown first.
  for (auto run = script.begin(); run != script.end();) {
    const auto end = std::find(run, script.end(), ' ');
    std::sort(run, end, std::greater());
    run = end == script.end() ? end : end + 1;
  }
  return script;
}

std::string range(size_t first, size_t count) {
  return count == 1 ? concat(first + 1) : concat(count == 0 ? first : first + 1, ",", count);
}

}  // namespace

std::string edit_script(std::string_view before, std::string_view after) {
  return make_script(lines_of(before), lines_of(after));
}

LineDiff diff_lines(std::string_view before, std::string_view after) {
  const Lines old_lines = lines_of(before);
  const Lines new_lines = lines_of(after);
  const std::string script = make_script(old_lines, new_lines);
  LineDiff diff{.added = static_cast<size_t>(std::ranges::count(script, '+')),
                .removed = static_cast<size_t>(std::ranges::count(script, '-'))};
  size_t old_at = 0;
  size_t new_at = 0;
  for (size_t at = 0, first = 0;
       (first = script.find_first_not_of(' ', at)) != std::string::npos;) {
    const size_t skipped = first - at - std::min(first - at, kContext);
    const size_t old_first = old_at += skipped;
    const size_t new_first = new_at += skipped;
    const size_t gap = script.find(std::string((2 * kContext) + 1, ' '), first);
    const size_t last = gap == std::string::npos ? script.find_last_not_of(' ') + 1 : gap;
    std::string body;
    for (at += skipped; at < std::min(last + kContext, script.size()); ++at) {
      const std::string_view line = script[at] == '+' ? new_lines[new_at] : old_lines[old_at];
      body +=
          concat(script[at], line, line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
      old_at += script[at] == '+' ? 0 : 1;
      new_at += script[at] == '-' ? 0 : 1;
    }
    diff.hunks += concat("@@ -", range(old_first, old_at - old_first), " +",
                         range(new_first, new_at - new_first), " @@\n", body);
  }
  return diff;
}

}  // namespace redoubt::workspace
