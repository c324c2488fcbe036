#include "frontends/mcp/wrap/tool_pins.h"

#include "base/crypto.h"
#include "base/json_parser.h"
#include "base/report.h"
#include "frontends/mcp/rpc/worker_messages.h"

// A server has a directory, with a file for each tool and one for its instructions, so that several
// wrappers of one server need no lock.
namespace redoubt::mcp {
namespace {

constexpr const char* kPinsDirectory = "mcp-pins.v1";
constexpr const char* kListedMark = "listed";
constexpr size_t kMaxPinDepth = 64;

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

Result<> ToolPins::begin_list() {
  end_first_list();
  if (directory_.has(kListedMark)) return {};
  TRY(directory_.replace_durably(kListedMark, ""));
  first_list_room_ = worker_protocol::Screen::kMaxTools;
  return {};
}

Result<std::optional<ToolPins::Change>> ToolPins::compare(const std::string& tool,
                                                          std::string definition) {
  if (std::max(tool.size(), definition.size()) > worker_protocol::Screen::kMaxDefinitionSize)
    return fail("it has a definition that is too large");
  Change change{.tool = tool, .after = std::move(definition)};
  auto pinned = directory_.read(file_of(tool));
  if (!pinned && !pinned.error().is_not_found()) return Failure(pinned.error());
  if (!pinned && (tool.empty() || first_list_room_ > 0)) {
    if (!tool.empty()) --first_list_room_;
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

Result<> ToolPins::accept(const Change& change) {
  return directory_.replace_durably(file_of(change.tool), change.after);
}

}  // namespace redoubt::mcp
