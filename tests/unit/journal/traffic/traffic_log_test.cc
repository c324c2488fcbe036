#include "journal/traffic/traffic_log.h"

#include <gtest/gtest.h>

namespace redoubt::journal {
namespace {

std::string call_record_with(const std::string& arguments) {
  std::string line;
  TrafficLog log([&](std::string_view type, const JsonObject& fields, bool /*has_happened*/) {
    if (type == "mcp.call") line = fields.str();
  });
  log.note(gateway_protocol::FlowJudged{.id = 1, .tool_calls = {{"tool", arguments}}});
  return line;
}

std::string nested_lists(size_t depth) {
  return concat(std::string(depth, '['), "1", std::string(depth, ']'));
}

TEST(TrafficLog, SoundArgumentsAreRecordedAsTheyAre) {
  for (const std::string& arguments : Strings{R"({"b":1.50,"a":"\n","a":[]})", nested_lists(99)}) {
    const std::string line = call_record_with(arguments);
    EXPECT_TRUE(has_text(line, concat("\"arguments\":", arguments, ","))) << line;
    EXPECT_TRUE(JsonValue::parse(line));
  }
  EXPECT_TRUE(has_text(call_record_with(""), "\"arguments\":null,"));
}

TEST(TrafficLog, NoArgumentsFromTheGatewayCanBreakARecord) {
  for (const std::string& arguments :
       Strings{"{\n}", "{}\r", " ", "{", R"(1,"tool":"other")", R"({}}{"a":1)",
               concat("{}", '\0', "}"), "\xef\xbb\xbf{}", "\"\xff\"", "\"\xc2\x9b\"", R"("\ud800")",
               "1e999", nested_lists(100)}) {
    const JsonValue record = JsonValue::parse(call_record_with(arguments)).value();
    EXPECT_EQ(record["arguments"].text(), arguments);
    EXPECT_EQ(record["tool"].text(), "tool");
  }
}

}  // namespace
}  // namespace redoubt::journal
