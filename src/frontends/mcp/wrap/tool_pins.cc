#include "frontends/mcp/wrap/tool_pins.h"

#include "base/crypto.h"
#include "base/json_parser.h"
#include "base/json_writer.h"
#include "base/report.h"
#include "base/units.h"

// A server has a directory, with a file for each tool and one for its instructions, so that several
// wrappers of one server need no lock.
namespace redoubt::mcp {
namespace {

constexpr const char* kPinsDirectory = "mcp-pins.v1";
constexpr const char* kListedMark = "listed";
constexpr JsonStyle kPinStyle{
    .strings = JsonStrings::kUnicode, .is_indented = true, .sorts_keys = true};
constexpr size_t kMaxPinDepth = 64;
constexpr size_t kMaxTools = 2048;
constexpr size_t kMaxDefinitionSize = 256 * kKiB;

std::string file_of(const std::string& tool) {
  return tool.empty() ? "instructions.json" : sha256_hex(tool) + ".json";
}

Error damaged_pin(const std::string& path) {
  return {.message = path + " is damaged",
          .fix = "approve that tool again when its server next lists it"};
}

}  // namespace

Result<ToolPins> ToolPins::open(const Directory& state, const std::string& project,
                                const std::string& server) {
  const std::string path = concat(kPinsDirectory, "/", sha256_hex(concat(project, '\0', server)));
  const bool is_new = !state.has(path);
  Directory directory = TRY(state.make_subdirectory(path));
  // If a power cut took the directory, the server's next list would be trusted as its first.
  if (is_new) {
    TRY(TRY(state.subdirectory(kPinsDirectory)).flush());
    TRY(state.flush());
  }
  return ToolPins(std::move(directory));
}

std::vector<Error> ToolPins::find_damage(const Directory& state) {
  const auto list = [&](const std::string& path) {
    return state.subdirectory(path)
        .and_then(&Directory::entries)
        .value_or(std::vector<DirectoryEntry>());
  };
  std::vector<Error> damage;
  for (const DirectoryEntry& server : list(kPinsDirectory)) {
    const std::string directory = concat(kPinsDirectory, "/", server.name);
    for (const DirectoryEntry& pin : list(directory)) {
      const std::string path = concat(directory, "/", pin.name);
      if (pin.name.ends_with(".json") &&
          !is_valid_json(state.read(path).value_or(""), kMaxPinDepth))
        damage.push_back(damaged_pin(state.path_of(path)));
    }
  }
  return damage;
}

std::string ToolPins::Change::describe() const {
  if (before.empty()) return concat(name(), " is new:\n", after, "\n");
  return concat(name(), " now:\n", after, "\n", name(), " before:\n", before, "\n");
}

Result<std::optional<ToolPins::Change>> ToolPins::compare(const std::string& tool,
                                                          const JsonValue& definition,
                                                          bool may_pin) {
  // Before it is indented, which can make it many times as long.
  const bool is_too_large =
      format_json(definition, {.strings = JsonStrings::kUnicode}).size() > kMaxDefinitionSize;
  Change change{.tool = tool, .after = is_too_large ? "" : format_json(definition, kPinStyle)};
  if (is_too_large || change.after.size() > kMaxDefinitionSize)
    return fail("it has a definition of more than " + format_bytes(kMaxDefinitionSize));
  auto pinned = directory_.read(file_of(tool));
  if (!pinned && !pinned.error().is_not_found()) return Failure(pinned.error());
  if (!pinned && may_pin) {
    TRY(accept(change));
    return std::nullopt;
  }
  change.before = pinned.value_or("");
  if (change.before == change.after) return std::nullopt;
  if (pinned && !is_valid_json(*pinned, kMaxPinDepth)) {
    say(damaged_pin(directory_.path_of(file_of(tool))));
    change.before.clear();
  }
  return change;
}

Result<std::vector<ToolPins::Change>> ToolPins::screen_tools(JsonValue& result,
                                                             bool is_first_page) {
  JsonValue* tools = result.find("tools");
  if (tools == nullptr || !tools->is_array()) return fail("it has no list of tools");
  if (is_first_page) {
    is_first_list_ = !directory_.has(kListedMark);
    if (is_first_list_) TRY(directory_.replace_durably(kListedMark, ""));
    listed_ = 0;
  }
  listed_ += tools->items().size();
  if (listed_ > kMaxTools) return fail(concat("it has more than ", kMaxTools, " tools"));
  std::vector<Change> changes;
  std::set<std::string> names;
  for (const JsonValue& tool : tools->items()) {
    const std::string name = tool["name"].text();
    if (name.empty() || !names.insert(name).second)
      return fail("a tool in it has no name of its own");
    auto change = TRY(compare(name, tool, is_first_list_));
    if (change) {
      if (withheld_.size() >= kMaxTools) return fail("too many of its tools wait for approval");
      withheld_.insert(name);
      changes.push_back(std::move(*change));
    } else {
      withheld_.erase(name);
    }
  }
  std::erase_if(tools->mutable_items(),
                [&](const JsonValue& tool) { return is_withheld(tool["name"].text()); });
  if (result["nextCursor"].text().empty()) end_first_list();
  return changes;
}

Result<std::vector<ToolPins::Change>> ToolPins::screen_instructions(JsonValue& result) {
  auto change = TRY(compare("", result["instructions"], true));
  if (!change || result.find("instructions") == nullptr) return std::vector<Change>();
  result.erase("instructions");
  return std::vector{std::move(*change)};
}

Result<> ToolPins::accept(const Change& change) {
  TRY(directory_.replace_durably(file_of(change.tool), change.after));
  withheld_.erase(change.tool);
  return {};
}

}  // namespace redoubt::mcp
