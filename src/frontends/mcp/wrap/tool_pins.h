#pragma once

#include "base/directory.h"

namespace redoubt::mcp {

// What a server said of itself when it was first used in a project: each tool's whole definition,
// and its instructions. A model reads these as guidance, so a change is kept from it until the user
// has approved. Definitions come from the worker as text, and are compared as text.
class ToolPins {
 public:
  static Result<ToolPins> open(const Directory& state, const std::string& project,
                               const std::string& server);
  static std::vector<Error> find_damage(const Directory& state);

  struct Change {
    std::string tool;    // empty for the instructions
    std::string before;  // empty where it is new
    std::string after;

    std::string name() const { return tool.empty() ? "its instructions" : tool; }
    // For a person. All of it: what is not shown is not approved.
    std::string describe() const;
  };

  // A list of tools begins. The server's very first is pinned as it is.
  Result<> begin_list();
  // The first list is over, even if the server says that there is more.
  void end_first_list() { first_list_room_ = 0; }
  // Nothing where the definition is the pinned one. This never replaces a pin.
  Result<std::optional<Change>> compare(const std::string& tool, std::string definition);
  Result<> accept(const Change& change);

 private:
  explicit ToolPins(Directory directory) : directory_(std::move(directory)) {}

  Directory directory_;
  size_t first_list_room_ = 0;  // how many more tools may be pinned without approval
};

}  // namespace redoubt::mcp
