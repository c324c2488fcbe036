#include <gtest/gtest.h>

#include "frontends/mcp/rpc/message.h"
#include "frontends/mcp/rpc/tool_call.h"
#include "frontends/mcp/wrap/tool_pins.h"
#include "support/temporary_directory.h"

// What the unconfined side makes of a worker that cannot be trusted.
namespace redoubt::mcp {
namespace {

TEST(McpWorker, ArgumentsArriveAsTheyWereWritten) {
  const std::string text = R"({"z":[1.10,{"a":null}],"b":true,"c":"d"})";
  const auto call = Message::parse(concat(R"({"jsonrpc":"2.0","method":"a","params":)", text, "}"));
  EXPECT_EQ(wire_text(*arguments_of(list_arguments(call->parameters()))), text);
}

TEST(McpWorker, AListOfArgumentsThatIsNoSoundTreeIsRefused) {
  using enum JsonValue::Type;
  using List = std::vector<worker_protocol::ArgumentValue>;
  EXPECT_TRUE(arguments_of(List{{0, kObject, "", ""}, {1, kNumber, "a", "1"}}));
  EXPECT_FALSE(arguments_of(List{{0, kObject, "", ""}, {1, kNumber, "a", R"(1,"b":2)"}}));
  EXPECT_FALSE(arguments_of(List{{0, kObject, "", ""}, {1, kFlag, "a", "yes"}}));
  EXPECT_FALSE(arguments_of(List{{0, kObject, "", ""}, {2, kNumber, "a", "1"}}));
  EXPECT_FALSE(arguments_of(List{{0, kText, "", ""}, {1, kNumber, "a", "1"}}));
  EXPECT_FALSE(arguments_of(List{{0, kObject, "", ""}, {1, kText, "a", ""}, {1, kText, "a", ""}}));
  EXPECT_FALSE(arguments_of(List{{0, kObject, "", ""}, {1, kText, "a", "\xff"}}));
  EXPECT_FALSE(arguments_of(List{}));
  List many(worker_protocol::Request::kMaxArgumentValues, {1, kNull, "", ""});
  many[0] = {0, kArray, "", ""};
  EXPECT_TRUE(arguments_of(many));
  many.push_back({1, kNull, "", ""});
  EXPECT_FALSE(arguments_of(many));
}

TEST(McpWorker, OnlyAnApprovalReplacesAPinOrAddsOneAfterTheFirstList) {
  const TemporaryDirectory state;
  ToolPins pins = *ToolPins::open(state, "/project", "server");
  ASSERT_TRUE(pins.begin_list());
  EXPECT_FALSE(pins.compare("add", "1")->has_value());
  const std::optional<ToolPins::Change> change = *pins.compare("add", "2");
  ASSERT_TRUE(change);
  ASSERT_TRUE(pins.begin_list());
  EXPECT_TRUE(pins.compare("add", "2")->has_value());
  EXPECT_TRUE(pins.compare("new", "1")->has_value());
  ASSERT_TRUE(pins.accept(*change));
  EXPECT_FALSE(pins.compare("add", "2")->has_value());
}

}  // namespace
}  // namespace redoubt::mcp
