#include "terminal/dropped_paths.h"

#include <algorithm>
#include <optional>

#include "base/text.h"

namespace redoubt::terminal {
namespace {

constexpr std::string_view kImageEndings[] = {".png", ".jpg", ".jpeg", ".gif", ".webp"};
constexpr std::string_view kBlanks = " \t";

std::string without_percent_escapes(std::string_view text) {
  std::string out;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto value = text[at] == '%' && at + 2 < text.size()
                           ? parse_unsigned(text.substr(at + 1, 2), 16)
                           : std::nullopt;
    out += value ? static_cast<char>(*value) : text[at];
    if (value) at += 2;
  }
  return out;
}

// Empty for a word that is no absolute path on this machine.
std::string as_local_path(std::string_view word) {
  std::string path(word);
  for (const std::string_view start : {"file:///", "file://localhost/"}) {
    if (word.starts_with(start)) path = without_percent_escapes(word.substr(start.size() - 1));
  }
  const auto is_control = [](unsigned char byte) { return byte < ' '; };
  return path.starts_with('/') && std::ranges::none_of(path, is_control) ? path : "";
}

// Reads one word as a shell would, and moves `at` past it. Nothing where a quote is left open.
std::optional<std::string> read_shell_word(std::string_view line, size_t& at) {
  std::string word;
  char quote = 0;
  for (; at < line.size() && (quote != 0 || !contains(kBlanks, line[at])); ++at) {
    const char byte = line[at];
    if (byte == '\\' && quote != '\'' && at + 1 < line.size()) {
      word += line[++at];
    } else if (quote != 0 ? byte == quote : byte == '\'' || byte == '"') {
      quote = quote == 0 ? byte : '\0';
    } else {
      word += byte;
    }
  }
  return quote == 0 ? std::optional(word) : std::nullopt;
}

// Of the line that begins at `start` and ends with `line`.
std::optional<std::vector<DroppedPath>> paths_in_line(std::string_view line, size_t start) {
  const size_t first = line.find_first_not_of(kBlanks, start);
  std::vector<DroppedPath> paths;
  for (size_t at = first; at < line.size(); at = line.find_first_not_of(kBlanks, at)) {
    const size_t begin = at;
    const std::string path = as_local_path(read_shell_word(line, at).value_or(""));
    if (!path.empty()) {
      paths.push_back({begin, at - begin, path});
      continue;
    }
    // Some terminals paste one path a line, with its spaces as they are.
    const std::string_view whole = trim(line.substr(first));
    if (as_local_path(whole).empty()) return std::nullopt;
    return std::vector{DroppedPath{first, whole.size(), as_local_path(whole)}};
  }
  return paths;
}

}  // namespace

std::vector<DroppedPath> dropped_images(std::string_view text) {
  std::vector<DroppedPath> images;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const auto paths = paths_in_line(text.substr(0, end), start);
    if (!paths) return {};
    for (const DroppedPath& dropped : *paths) {
      const std::string name = lower_case(dropped.path);
      const auto ends_name = [&](std::string_view ending) { return name.ends_with(ending); };
      if (std::ranges::any_of(kImageEndings, ends_name)) images.push_back(dropped);
    }
    start = end + 1;
  }
  return images;
}

bool may_paste_as_dropped_image(std::string_view text) {
  std::string bare(text);
  std::erase_if(bare, [](unsigned char byte) {
    return byte <= ' ' || byte > '~' || byte == '\'' || byte == '"' || byte == '\\';
  });
  bare = lower_case(without_percent_escapes(bare));
  const auto is_there = [&](std::string_view ending) { return has_text(bare, ending); };
  return (bare.starts_with('/') || bare.starts_with("file:")) &&
         std::ranges::any_of(kImageEndings, is_there);
}

}  // namespace redoubt::terminal
