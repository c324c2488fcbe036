#pragma once

#include <set>

#include "base/directory.h"
#include "base/json.h"

namespace redoubt::mcp {

// What a server said of itself when it was first used in a project: each tool's whole definition,
// and its instructions. A model reads these as guidance, so a change is kept from it until the user
// has approved.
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

  // Takes what differs out of the result of a tools/list. The very first list is pinned as it is.
  Result<std::vector<Change>> screen_tools(JsonValue& result, bool is_first_page);
  // Likewise for the result of a handshake.
  Result<std::vector<Change>> screen_instructions(JsonValue& result);
  // The first list is over, even if the server says that there is more.
  void end_first_list() { is_first_list_ = false; }

  bool is_withheld(const std::string& tool) const { return withheld_.contains(tool); }
  Result<> accept(const Change& change);

 private:
  explicit ToolPins(Directory directory) : directory_(std::move(directory)) {}
  Result<std::optional<Change>> compare(const std::string& tool, const JsonValue& definition,
                                        bool may_pin);

  Directory directory_;
  std::set<std::string> withheld_;
  bool is_first_list_ = false;
  size_t listed_ = 0;  // in all pages of the current list
};

}  // namespace redoubt::mcp
