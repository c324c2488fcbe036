#pragma once

#include <set>

#include "frontends/mcp/worker/parent_link.h"

namespace redoubt::mcp {

// Takes out of a server's results what differs from its pins, until the user has approved it. The
// parent keeps the pins and asks the user.
class ToolScreen {
 public:
  explicit ToolScreen(ParentLink& parent) : parent_(parent) {}

  // For the result of a tools/list. Returns whether any tool has changed.
  Result<bool> screen_tools(JsonValue& result, bool is_first_page);
  // For the result of a handshake.
  Result<> screen_instructions(JsonValue& result);

  bool is_withheld(const std::string& tool) const { return withheld_.contains(tool); }
  void release(const std::string& tool) { withheld_.erase(tool); }

 private:
  Result<bool> has_changed(const std::string& tool, const JsonValue& definition);

  ParentLink& parent_;
  std::set<std::string> withheld_;
  size_t listed_ = 0;  // in all pages of the current list
};

}  // namespace redoubt::mcp
