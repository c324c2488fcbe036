#include "store/kept_home/line_merge.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "base/path.h"
#include "base/text.h"
#include "workspace/line_diff.h"

namespace redoubt::store {
namespace {

constexpr ptrdiff_t kMostMergedLines = 1'000'000;

using LineViews = std::vector<std::string_view>;

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n') + 1);
  text.remove_prefix(line.size());
  return line;
}

// A writer that was killed may have left half a line, to which nothing must be joined.
std::string with_last_newline(std::string_view text) {
  return concat(text, text.empty() || text.ends_with('\n') ? "" : "\n");
}

// Walks one side along the base's lines.
class EditedSide {
 public:
  EditedSide(std::string_view base, std::string_view text)
      : text_(with_last_newline(text)),
        rest_(text_),
        script_(workspace::edit_script(base, text_)) {}

  // The lines that it has put before the base's next line.
  LineViews take_added() {
    LineViews added;
    for (; at_ < script_.size() && script_[at_] == '+'; ++at_) added.push_back(take_line(rest_));
    return added;
  }

  // Steps over the base's next line, and tells whether this side still has it.
  bool take_kept() {
    const bool is_kept = script_[at_++] == ' ';
    if (is_kept) take_line(rest_);
    return is_kept;
  }

 private:
  std::string text_;
  std::string_view rest_;
  std::string script_;
  size_t at_ = 0;
};

void append_union(const LineViews& stored, const LineViews& own, std::string& merged) {
  std::unordered_map<std::string_view, size_t> unmatched;
  for (const std::string_view line : stored) {
    merged += line;
    ++unmatched[line];
  }
  std::string added;
  bool has_news = false;
  for (const std::string_view line : own) {
    const auto match = unmatched.find(line);
    const bool is_new = match == unmatched.end() || match->second == 0;
    if (!is_new) --match->second;
    has_news = has_news || is_new;
    // Blank lines belong to the paragraphs around them.
    if (is_new || line == "\n") added += line;
  }
  if (has_news) merged += added;
}

}  // namespace

bool is_line_file(std::string_view path) {
  const std::string name = lower_case(base_name(path));
  constexpr std::string_view kEndings[] = {".jsonl", ".ndjson", ".md", ".txt", ".log", "history"};
  return std::ranges::any_of(kEndings, [&](std::string_view end) { return name.ends_with(end); });
}

std::optional<std::string> merge_lines(std::string_view base, std::string_view stored,
                                       std::string_view own) {
  for (const std::string_view text : {base, stored, own}) {
    if (text.find('\0') != std::string_view::npos ||
        std::ranges::count(text, '\n') > kMostMergedLines)
      return std::nullopt;
  }
  const std::string whole = with_last_newline(base);
  EditedSide theirs(whole, stored);
  EditedSide ours(whole, own);
  std::string merged;
  for (std::string_view rest = whole;;) {
    append_union(theirs.take_added(), ours.take_added(), merged);
    if (rest.empty()) return merged;
    const std::string_view line = take_line(rest);
    const bool they_keep = theirs.take_kept();
    const bool we_keep = ours.take_kept();
    if (they_keep && we_keep) merged += line;
  }
}

}  // namespace redoubt::store
