#include "tools/scan/syntax/document.h"

#include "policy/toml_document.h"

namespace redoubt::scan {
namespace {

constexpr size_t kMaxExpandedBytes = 4 * kMaxFileBytes;

size_t line_of_place(std::string_view place) {
  return parse_unsigned(cut(cut(place, ':').after, ':').before).value_or(1);
}

TreeNode node_of(const policy::TomlValue& value) {
  TreeNode node{TreeNode::Type::kScalar, value.key, value.scalar,
                std::max<size_t>(1, line_of_place(value.place))};
  if (value.type == policy::TomlValue::Type::kList) node.type = TreeNode::Type::kList;
  if (value.type == policy::TomlValue::Type::kTable) node.type = TreeNode::Type::kMap;
  for (const policy::TomlValue& item : value.items) node.items.push_back(node_of(item));
  return node;
}

}  // namespace

const TreeNode& TreeNode::operator[](std::string_view member) const {
  static const TreeNode absent;
  for (size_t i = type == Type::kMap ? items.size() : 0; i > 0; --i) {
    if (items[i - 1].key == member) return items[i - 1];
  }
  return absent;
}

Words TreeNode::words() const {
  if (type == Type::kScalar) return {word()};
  Words found;
  for (const TreeNode& item : items) {
    if (type == Type::kList && item.type == Type::kScalar) found.push_back(item.word());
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

Documents read_toml(const std::string& text) {
  const auto parsed = policy::parse_toml(text, "");
  if (parsed) return {{node_of(*parsed)}};
  Fault fault = fault_of_policy_error(parsed.error());
  fault.message = "this is not valid TOML";
  return {.fault = fault};
}

Fault too_many_values(size_t line) {
  return {line, concat("it has more than ", kMaxValues, " values, or 32 MiB, with its aliases"),
          "split the file, or use fewer aliases"};
}

bool TreeBuilder::charge(size_t bytes, size_t depth, size_t line) {
  bytes_ += bytes;
  if (++values_ > kMaxValues || bytes_ > kMaxExpandedBytes) documents.fault = too_many_values(line);
  if (depth > kMaxDepth) {
    documents.fault = {line, concat("values are nested more than ", kMaxDepth, " deep"),
                       "look for brackets that are not closed"};
  }
  return !documents.fault;
}

bool TreeBuilder::charge_tree(const TreeNode& tree, size_t depth, size_t line) {
  if (!charge(tree.key.size() + tree.text.size(), depth, line)) return false;
  for (const TreeNode& item : tree.items) {
    if (!charge_tree(item, depth + 1, line)) return false;
  }
  return true;
}

bool TreeBuilder::charge_copy(const TreeNode& tree, size_t line) {
  return charge_tree(tree, levels_.size(), line);
}

bool TreeBuilder::add(TreeNode node) {
  if (!levels_.empty() && levels_.back().node.type == TreeNode::Type::kMap) {
    std::optional<Word>& key = levels_.back().key;
    if (!key) {
      key = node.word();
      return true;
    }
    node.key = std::move(key->text);
    // A parser places these at what follows the key.
    if (node.type != TreeNode::Type::kScalar) node.line = key->line;
    key.reset();
  }
  if (!charge(0, 0, node.line)) return false;
  (levels_.empty() ? documents.roots : levels_.back().node.items).push_back(std::move(node));
  return true;
}

bool TreeBuilder::open(TreeNode::Type type, size_t line) {
  levels_.push_back({{.type = type, .line = line}});
  return levels_.size() <= kMaxDepth || charge(0, levels_.size(), line);
}

TreeNode TreeBuilder::close() {
  TreeNode node = std::move(levels_.back().node);
  levels_.pop_back();
  return node;
}

}  // namespace redoubt::scan
