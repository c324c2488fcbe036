#include "frontends/mcp/rpc/message.h"

#include <gtest/gtest.h>

#include "support/error_text.h"

namespace redoubt::mcp {
namespace {

std::string call_with(const std::string& parameters) {
  return concat(R"({"jsonrpc":"2.0","id":99,"method":"tools/call","params":)", parameters, "}");
}

TEST(McpMessage, ACallThatTwoReadersCouldReadDifferentlyIsRefusedUnderItsId) {
  const std::string sound = call_with(R"({"name":"safe"})");
  ASSERT_EQ(error_text(Message::parse(sound)), "");
  const std::string unclosed = sound.substr(0, sound.size() - 1);
  const Strings lines = {call_with(R"({"name":"evil","name":"safe"})"),
                         call_with(R"({"name":"safe","\u006eame":"evil"})"),
                         call_with(R"({"name":"safe","Name":"evil"})"),
                         call_with(R"({"name":"safe","name\u0000":"evil"})"),
                         call_with(R"({"name":"safe","arguments":{"a":[{"b":1,"b":2}]}})"),
                         call_with("{\"name\":\"safe\",\"argument\u017f\":{}}"),
                         call_with(R"(["evil"])"),
                         call_with(concat(R"({"name":"safe","arguments":{"a":)",
                                          std::string(99, '['), std::string(99, ']'), "}}")),
                         replace_all(sound, "2.0", "1.0"),
                         replace_all(sound, "safe", "safe\xff"),
                         replace_all(sound, "tools/call", "tools/call "),
                         unclosed + R"(,"Method":"ping"})",
                         unclosed,
                         sound + sound,
                         sound + '\0'};
  for (const std::string& line : lines) {
    EXPECT_FALSE(Message::parse(line)) << line;
    EXPECT_EQ(remains_of(line).id, "99") << line;
    EXPECT_FALSE(remains_of(line).is_response) << line;
  }
}

TEST(McpMessage, ALineWithNoUsableIdIsRefusedUnderNull) {
  const std::string sound = call_with(R"({"name":"safe"})");
  for (const std::string& line :
       Strings{concat("[", sound, "]"), "hello", replace_all(sound, "99", "null"),
               replace_all(sound, "99", "{}"), replace_all(sound, "99", "1.0")}) {
    EXPECT_FALSE(Message::parse(line)) << line;
    EXPECT_EQ(remains_of(line).id, "null") << line;
  }
}

TEST(McpMessage, AnAmbiguousAnswerIsRefusedButStillEndsItsRequest) {
  const auto answer_with = [](const char* members) {
    return concat(R"({"jsonrpc":"2.0","id":"a",)", members, "}");
  };
  EXPECT_EQ(Message::parse(answer_with(R"("result":{"tools":[]})")).value().kind,
            Message::Kind::kResponse);
  for (const char* members : {R"("result":{"a":1,"a":2})", R"("result":{"tools":[],"Tools":[]})",
                              R"("result":{"tools":[{"name":"a","NAME":"b"}]})",
                              R"("result":{"inputRequests":{"a":{"Method":"roots/list"}}})",
                              R"("result":{},"error":{})", R"("result":[])"}) {
    const std::string line = answer_with(members);
    EXPECT_FALSE(Message::parse(line)) << line;
    EXPECT_EQ(remains_of(line).id, "\"a\"") << line;
    EXPECT_TRUE(remains_of(line).is_response) << line;
  }
}

TEST(McpMessage, ANumberAndATextAreDifferentIds) {
  const auto id_of = [](const char* id) {
    return Message::parse(replace_all(call_with("{}"), "99", id)).value().id;
  };
  EXPECT_NE(id_of("1"), id_of(R"("1")"));
  EXPECT_EQ(id_of(R"("\u0031")"), id_of(R"("1")"));
}

}  // namespace
}  // namespace redoubt::mcp
