#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "tools/scan/syntax/document.h"

namespace redoubt::scan {
namespace {

constexpr size_t kMaxExpandedBytes = 4 * kMaxFileBytes;
constexpr std::string_view kFix =
    "mend that line: indent with spaces, and close quotes and brackets";

// Thrown from an event handler, which is the only way to stop yaml-cpp's parser.
struct Stop {};

// Written members beat merged ones, and earlier merges beat later ones.
void resolve_merges(JsonValue& map) {
  if (!map["<<"].exists()) return;
  std::vector<JsonValue>& members = map.mutable_items();
  std::vector<JsonValue> written = std::exchange(members, {});
  std::set<std::string> keys;
  for (const JsonValue& member : written) keys.insert(member.key());
  const auto merge = [&](JsonValue& source) {
    for (JsonValue& member : source.mutable_items()) {
      if (keys.insert(member.key()).second) members.push_back(std::move(member));
    }
  };
  for (JsonValue& member : written) {
    if (member.key() != "<<") {
      members.push_back(std::move(member));
    } else if (member.is_array()) {
      std::ranges::for_each(member.mutable_items(), merge);
    } else {
      merge(member);
    }
  }
}

// Makes trees of the parser's events, and stops the parser once a limit is passed.
class YamlEvents final : public YAML::EventHandler {
 public:
  using Type = JsonValue::Type;
  explicit YamlEvents(std::string_view text) : text_(text) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma the parser gives empty documents for ever.
    if (mark.pos == std::exchange(document_start_, mark.pos))
      throw YAML::ParserException(mark, "a comma or bracket is out of place");
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(JsonValue(Type::kNull, "", line_of(mark)), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::ParserException(mark, "an alias is within its anchor");
    charge_copy(found->second, levels_.size(), line_of(mark));
    add(found->second, YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    const auto at = static_cast<size_t>(mark.pos);
    const bool is_block = at < text_.size() && (text_[at] == '|' || text_[at] == '>');
    add(JsonValue(Type::kText, value, line_of(mark) + (is_block ? 1 : 0)), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Type::kArray, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Type::kObject, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  Documents documents;
  size_t last_line = 1;

 private:
  // A list or a map that is open.
  struct Level {
    JsonValue node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<Word> key;  // in a map, keys and values come in turn
  };

  size_t line_of(const YAML::Mark& mark) { return last_line = std::max(mark.line, 0) + 1; }

  [[noreturn]] void stop(Fault fault) {
    documents.fault = std::move(fault);
    throw Stop();
  }
  void charge(size_t bytes, size_t line) {
    bytes_ += bytes;
    if (++values_ > kMaxValues || bytes_ > kMaxExpandedBytes) stop(too_many_values(line));
  }
  // Counts a copy of the tree against the limits, before it is made.
  void charge_copy(const JsonValue& tree, size_t depth, size_t line) {
    if (depth > kMaxDepth) stop(too_deep(line));
    charge(tree.key().size() + tree.scalar().size(), line);
    for (const JsonValue& item : tree.items()) charge_copy(item, depth + 1, line);
  }

  void add(JsonValue node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      charge_copy(node, levels_.size(), node.line());
      anchors_[anchor] = node;
    }
    if (!levels_.empty() && levels_.back().node.is_object()) {
      std::optional<Word>& key = levels_.back().key;
      if (!key) {
        key = word_of(node);
        return;
      }
      node.set_key(std::move(key->text));
      // The parser places these at what follows the key.
      if (!node.is_scalar()) node.set_line(key->line);
      key.reset();
    }
    charge(0, node.line());
    (levels_.empty() ? documents.roots : levels_.back().node.mutable_items())
        .push_back(std::move(node));
  }
  void open(Type type, const YAML::Mark& mark, YAML::anchor_t anchor) {
    levels_.push_back({JsonValue(type, "", line_of(mark)), anchor});
    if (levels_.size() > kMaxDepth) stop(too_deep(last_line));
  }
  void close() {
    Level level = std::move(levels_.back());
    levels_.pop_back();
    resolve_merges(level.node);
    add(std::move(level.node), level.anchor);
  }

  std::string_view text_;
  std::map<YAML::anchor_t, JsonValue> anchors_;
  std::vector<Level> levels_;
  size_t values_ = 0;
  size_t bytes_ = 0;
  int document_start_ = -1;
};

// yaml-cpp buffers a whole flow collection ([...] or {...}) before it emits the first event.
std::optional<Fault> refuse_before_parsing(std::string_view text) {
  size_t line = 1;
  size_t marks = 0;
  for (const char byte : text) {
    if ((byte == ',' || byte == '[' || byte == '{') && ++marks > kMaxValues)
      return too_many_values(line);
    line += byte == '\n' ? 1 : 0;
  }
  return std::nullopt;
}

std::string_view cause_of(const YAML::Exception& error, std::string_view text, size_t line) {
  for (; line > 1; --line) text = cut(text, '\n').after;
  if (text.find_first_not_of(' ') == text.find('\t') && !trim(text).empty())
    return "a tab is used to indent";
  if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR) return "a quote is not closed";
  // After a colon, its messages quote the file.
  return cut(error.msg, ':').before;
}

}  // namespace

Documents read_yaml(const std::string& text) {
  if (auto fault = refuse_before_parsing(text)) return {.fault = std::move(fault)};
  // Without a marker at the end, a quote that is never closed takes the rest of the file silently.
  std::istringstream stream(text + "\n---\n");
  YamlEvents events(text);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(events)) {
    }
  } catch (const YAML::Exception& error) {
    const bool is_at_end = static_cast<size_t>(error.mark.pos) >= text.size();
    const size_t line = is_at_end ? events.last_line : static_cast<size_t>(error.mark.line) + 1;
    events.documents.fault = {line, concat("this is not valid YAML: ", cause_of(error, text, line)),
                              std::string(kFix)};
  } catch (const Stop&) {
    return std::move(events.documents);
  }
  return std::move(events.documents);
}

}  // namespace redoubt::scan
