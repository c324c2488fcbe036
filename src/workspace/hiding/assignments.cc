#include "workspace/hiding/assignments.h"

#include <algorithm>

#include "base/text.h"

namespace redoubt::workspace {
namespace {

using AssignedValues = std::vector<AssignedValue>;

constexpr std::string_view kBlanks = " \t";
constexpr std::string_view kWhiteSpace = " \t\r\n";
constexpr std::string_view kLineEnds = "\r\n";
// Bounds what one name costs, since a hostile file may have little but names.
constexpr size_t kLongestValue = 16384;
constexpr size_t kLongestInnerValue = 1024;
constexpr size_t kLongestName = 100;
constexpr size_t kLongestIndentation = 200;

void skip_any(std::string_view& text, std::string_view bytes) {
  text.remove_prefix(std::min(text.find_first_not_of(bytes), text.size()));
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!equal_ignoring_case(text.substr(0, prefix.size()), prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view up_to_any(std::string_view text, std::string_view ends) {
  return text.substr(0, text.find_first_of(ends));
}

bool starts_with_quote(std::string_view text) {
  return text.starts_with('"') || text.starts_with('\'');
}

// What precedes a position on its line, or the last part of that.
std::string_view line_before(std::string_view text, size_t position) {
  const size_t length = std::min(position, kLongestIndentation);
  const std::string_view before = text.substr(position - length, length);
  return before.substr(before.find_last_of(kLineEnds) + 1);
}

// Takes a string in quotes. One that is not closed gives nothing.
std::string_view take_quoted(std::string_view& text) {
  for (const std::string_view fence : {R"(""")", "'''", R"(\")"}) {
    if (!take_prefix(text, fence)) continue;
    const size_t end = text.find(fence);
    return end == std::string_view::npos ? "" : trim(text.substr(0, end));
  }
  const char quote = text[0];
  for (size_t at = 1; at < text.size() && text[at] != '\n'; ++at) {
    const bool is_doubled = quote == '\'' && at > 1 && text.substr(at).starts_with("''");
    if ((text[at] == '\\' && quote == '"') || is_doubled) {
      ++at;
    } else if (text[at] == quote) {
      const std::string_view value = text.substr(1, at - 1);
      text.remove_prefix(at + 1);
      return value;
    }
  }
  text = {};
  return {};
}

AssignedValues quoted_list(std::string_view rest) {
  AssignedValues values;
  for (skip_any(rest, kWhiteSpace); starts_with_quote(rest); skip_any(rest, ", \t\r\n"))
    values.push_back({.text = take_quoted(rest)});
  return values;
}

// A value that has the rest of its line, but for a comment.
AssignedValue line_value(std::string_view rest) {
  if (starts_with_quote(rest)) return {.text = take_quoted(rest)};
  std::string_view line = up_to_any(rest, kLineEnds);
  // A backslash continues the line.
  while (line.ends_with('\\') && line.size() < rest.size()) {
    const size_t next = std::min(rest.find_first_not_of(kLineEnds, line.size()), rest.size());
    line = rest.substr(0, next + up_to_any(rest.substr(next), kLineEnds).size());
  }
  line = trim(line.substr(0, std::min(line.find(" #"), line.find(" ;"))));
  if (line.ends_with(',') || line.ends_with(';')) line.remove_suffix(1);
  return {.text = line, .is_bare = true};
}

// YAML's list, or a value alone on the next line.
AssignedValues block_values(std::string_view block) {
  if (!block.starts_with("- ")) {
    if (has_text(block, ":") || has_text(block, "=") || starts_with_quote(block)) return {};
    return {{.text = block}};
  }
  AssignedValues values;
  for (; take_prefix(block, "- "); skip_any(block, kWhiteSpace)) {
    const std::string_view item = up_to_any(block, kLineEnds);
    if (!has_text(item, ": ") && !item.ends_with(':')) values.push_back(line_value(item));
    block.remove_prefix(item.size());
  }
  return values;
}

AssignedValues element_text(std::string_view rest) {
  skip_any(rest, kWhiteSpace);
  if (take_prefix(rest, "<![CDATA[")) return {{.text = rest.substr(0, rest.find("]]>"))}};
  const std::string_view value = cut(rest, '<').before;
  if (!rest.substr(value.size()).starts_with("</")) return {};
  return {{.text = trim(value)}};
}

// Where the name is itself a value, moves to the value that goes with it:
//   <add key="NAME" value=     {"name": "NAME", "value":     - name: NAME \n value:
bool skip_to_paired_value(std::string_view& rest) {
  std::string_view ahead = rest;
  skip_any(ahead, "\"',: \t\r\n{");
  if (!take_prefix(ahead, "value") && !take_prefix(ahead, "default")) return false;
  skip_any(ahead, "\"' ");
  if (!ahead.starts_with(':') && !ahead.starts_with('=')) return false;
  rest = ahead;
  return true;
}

// After "<NAME", or after a name that is an element's text or attribute.
AssignedValues xml_values(std::string_view before, std::string_view rest) {
  if (before.ends_with('<') || rest.starts_with("\">")) {
    const std::string_view tag = up_to_any(rest, "<>");
    if (tag.ends_with('/') || !rest.substr(tag.size()).starts_with('>')) return {};
    return element_text(rest.substr(tag.size() + 1));
  }
  if (!take_prefix(rest, "</key>") && !take_prefix(rest, "</name>")) return {};
  skip_any(rest, kWhiteSpace);
  if (!take_prefix(rest, "<string>") && !take_prefix(rest, "<value>")) return {};
  return element_text(rest);
}

// Whether a name is the first thing on its line, as against a part of a longer value.
bool leads_its_line(std::string_view before) {
  skip_any(before, " \t-#;/\xef\xbb\xbf");
  return before.empty() || before == "export " || before == "set ";
}

bool is_name_byte(char byte) {
  const char folded = static_cast<char>(byte | 0x20);
  return (folded >= 'a' && folded <= 'z') || (byte >= '0' && byte <= '9') || byte == '_' ||
         byte == '-' || byte == '.';
}

}  // namespace

std::vector<std::string_view> names_in(std::string_view text) {
  std::vector<std::string_view> names;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t start = at;
    while (at < text.size() && is_name_byte(text[at])) ++at;
    if (at > start && at - start <= kLongestName) names.push_back(text.substr(start, at - start));
  }
  return names;
}

std::string_view indented_block(std::string_view text, size_t position) {
  const size_t depth = std::min(line_before(text, position).find_first_not_of(" -"),
                                line_before(text, position).size());
  const size_t start = std::min(text.find('\n', position), text.size());
  size_t end = start;
  while (end < text.size()) {
    const std::string_view line = cut(text.substr(end + 1), '\n').before;
    const size_t indentation = line.find_first_not_of(" \r");
    // YAML lets a list's items stand directly beneath its name.
    if (indentation < depth || (indentation == depth && !line.substr(depth).starts_with("- ")))
      break;
    end += 1 + line.size();
  }
  return trim(text.substr(start, end - start));
}

std::vector<AssignedValue> values_assigned_to(std::string_view name, std::string_view text,
                                              const FileTraits& traits) {
  const size_t start = name.data() - text.data();
  text = text.substr(0, start + name.size() + kLongestValue);
  const std::string_view before = line_before(text, start);
  std::string_view rest = text.substr(start + name.size());
  if (before.ends_with('<') || rest.starts_with('<') || rest.starts_with("\">"))
    return xml_values(before, rest);

  const bool is_paired = skip_to_paired_value(rest);
  const bool is_quoted = !is_paired && (take_prefix(rest, "\"") || take_prefix(rest, "'") ||
                                        take_prefix(rest, R"(\")"));
  if (is_quoted) take_prefix(rest, "]");
  const bool is_spaced = rest.starts_with(' ') || rest.starts_with('\t');
  skip_any(rest, kBlanks);
  const bool is_flag = name.starts_with("--");
  bool has_line = is_paired || is_quoted ? false : leads_its_line(before) && !is_flag;
  if (is_quoted && (is_flag || before.substr(0, before.size() - 1).ends_with("define(") ||
                    before.substr(0, before.size() - 1).ends_with("define( "))) {
    // ["--token", "VALUE"], and PHP's define('NAME', 'VALUE').
    if (!take_prefix(rest, ",")) return {};
    skip_any(rest, kWhiteSpace);
  } else if (take_prefix(rest, "=>") || take_prefix(rest, ":=") || take_prefix(rest, "=") ||
             take_prefix(rest, ":")) {
    has_line = has_line || (is_paired && rest.starts_with(' ') && !has_text(before, "{"));
    skip_any(rest, kBlanks);
  } else if (!is_spaced ||
             !(is_flag || before.ends_with("define ") || traits.has_bare_assignments)) {
    return {};
  } else if (!is_flag && !starts_with_quote(rest)) {
    // With more than one word after the name, the line is prose.
    if (!has_line || has_text(line_value(rest).text, " ")) return {};
  }

  if (starts_with_quote(rest) || rest.starts_with(R"(\")")) {
    // In "NAME=", the quote closes the string that the name is in.
    if (!is_quoted && !is_paired && before.ends_with(rest[0])) return {};
    return {{.text = take_quoted(rest)}};
  }
  if (take_prefix(rest, "[")) return quoted_list(rest);
  if (traits.is_source || rest.starts_with('{')) return {};
  if (!has_line) {
    // The scheme of an Authorization header is a part of its value.
    const size_t scheme = rest.starts_with("Bearer ") ? 7 : rest.starts_with("Basic ") ? 6 : 0;
    const std::string_view ends = before.ends_with(';') ? ";\"'\\<\r\n" : ";&,\"'`\\<>)]} \t\r\n";
    return {{.text = up_to_any(rest.substr(scheme, kLongestInnerValue), ends), .is_bare = true}};
  }
  const AssignedValue value = line_value(rest);
  const std::string_view block = value.text.size() > 2 ? "" : indented_block(text, start);
  if (value.text.empty()) return block_values(block);
  if (value.text.size() <= 2 && (value.text[0] == '|' || value.text[0] == '>'))
    return {{.text = block}};
  // YAML's aliases, anchors and tags.
  const bool is_yaml = text.substr(start + name.size()).starts_with(": ");
  if (is_yaml && contains(std::string_view("*&!"), value.text[0])) return {};
  return {value};
}

}  // namespace redoubt::workspace
