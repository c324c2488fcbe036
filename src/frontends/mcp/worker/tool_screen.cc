#include "frontends/mcp/worker/tool_screen.h"

#include "base/json_writer.h"
#include "base/units.h"
#include "frontends/mcp/rpc/message.h"

namespace redoubt::mcp {
namespace {

using worker_protocol::BeginScreening;
using worker_protocol::EndScreening;
using worker_protocol::Screen;
using worker_protocol::Screened;

// Equal definitions have equal text, which a person can read.
constexpr JsonStyle kPinStyle{
    .strings = JsonStrings::kUnicode, .is_indented = true, .sorts_keys = true};

}  // namespace

Result<bool> ToolScreen::has_changed(const std::string& tool, const JsonValue& definition) {
  // First without indentation, which can make it many times as long.
  Screen request{.tool = tool, .definition = wire_text(definition)};
  if (request.definition.size() <= Screen::kMaxDefinitionSize)
    request.definition = format_json(definition, kPinStyle);
  if (request.definition.size() > Screen::kMaxDefinitionSize)
    return fail("it has a definition of more than " + format_bytes(Screen::kMaxDefinitionSize));
  return TRY(parent_.call<Screened>(request)).has_changed;
}

Result<bool> ToolScreen::screen_tools(JsonValue& result, bool is_first_page) {
  JsonValue* tools = result.find("tools");
  if (tools == nullptr || !tools->is_array()) return fail("it has no list of tools");
  TRY(parent_.call<Screened>(BeginScreening{.begins_list = is_first_page}));
  if (is_first_page) listed_ = 0;
  listed_ += tools->items().size();
  if (listed_ > Screen::kMaxTools)
    return fail(concat("it has more than ", Screen::kMaxTools, " tools"));
  std::set<std::string> names;
  for (const JsonValue& tool : tools->items()) {
    const std::string& name = tool["name"].text();
    if (name.empty() || !names.insert(name).second)
      return fail("a tool in it has no name of its own");
    if (TRY(has_changed(name, tool))) {
      if (withheld_.size() >= Screen::kMaxTools)
        return fail("too many of its tools wait for approval");
      withheld_.insert(name);
    } else {
      withheld_.erase(name);
    }
  }
  const size_t removed = std::erase_if(tools->mutable_items(), [&](const JsonValue& tool) {
    return is_withheld(tool["name"].text());
  });
  parent_.send(EndScreening{.ends_list = result["nextCursor"].text().empty()});
  return removed > 0;
}

Result<> ToolScreen::screen_instructions(JsonValue& result) {
  TRY(parent_.call<Screened>(BeginScreening{}));
  if (!TRY(has_changed("", result["instructions"])) || !result["instructions"].exists()) return {};
  result.erase("instructions");
  parent_.send(EndScreening{});
  return {};
}

}  // namespace redoubt::mcp
