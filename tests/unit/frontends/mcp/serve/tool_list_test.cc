#include "frontends/mcp/serve/tool_list.h"

#include <gtest/gtest.h>

#include "support/error_text.h"

namespace redoubt::mcp {
namespace {

std::string objection_to(const char* tool, const char* arguments) {
  return error_text(check_arguments(tool, JsonValue::parse(arguments).value()));
}

TEST(ToolArguments, BadOnesAreExplainedToTheModel) {
  constexpr struct {
    const char* tool;
    const char* arguments;
    const char* why;
  } kCases[] = {{"exec", "{}", "'command' is missing"},
                {"exec", R"({"command": null})", "'command' is missing"},
                {"exec", R"({"command": ["ls"]})", "must be a string"},
                {"exec", R"({"cmd": "ls"})", "the arguments are command"},
                {"exec", R"({"command": "", "timeout_seconds": 0})", "1 to 3600"},
                {"exec", R"({"command": "", "timeout_seconds": 3601})", "1 to 3600"},
                {"read_file", R"({"path": "notes", "offset": 1.5})", "whole number"},
                {"read_file", R"({"path": "notes", "offset": "1"})", "whole number"},
                {"read_file", R"({"path": "notes", "encoding": "hex"})", "base64"},
                {"diff", R"({"stat": "yes"})", "true or false"},
                {"apply", "{}", "there is no tool 'apply'"}};
  for (const auto& [tool, arguments, why] : kCases)
    EXPECT_PRED2(has_text, objection_to(tool, arguments), why) << arguments;
}

TEST(ToolArguments, NullStandsForOneThatIsLeftOut) {
  EXPECT_EQ(objection_to("exec", R"({"command": "ls", "cwd": null, "timeout_seconds": 3600})"), "");
}

}  // namespace
}  // namespace redoubt::mcp
