#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "base/json_parser.h"
#include "base/json_writer.h"

namespace redoubt {
namespace {

using JsonForm = JsonOptions::Form;

std::string repeated_to(size_t size, std::string_view start, std::string_view piece) {
  std::string text(start);
  while (text.size() < size) text += piece;
  return text;
}

TEST(Json, TheCanonicalFormIsSortedAndKeepsTheLastOfARepeatedKey) {
  const std::string text = R"({"b":1,"a":{"z":1.50,"y":[null,1e2]},"b":2,"":true})";
  EXPECT_EQ(JsonValue::parse(text)->str(), R"({"":true,"a":{"y":[null,100.0],"z":1.5},"b":2})");
  const JsonValue written = *parse_json(text, {.form = JsonForm::kAsWritten});
  EXPECT_EQ(written.str(), text);
  EXPECT_EQ(written["b"].number(), 2);
}

TEST(Json, TheUnambiguousFormRefusesARepeatedKeyAtAnyDepthInAnySpelling) {
  const JsonOptions options{.form = JsonForm::kUnambiguous};
  EXPECT_TRUE(parse_json(R"({"a":[{"a":1,"b":2},{"a":1}]})", options));
  EXPECT_FALSE(parse_json(R"({"a":1,"b":2,"a":1})", options));
  EXPECT_FALSE(parse_json(R"({"a":[{"b":1,"\u0062":2}]})", options));
}

TEST(Json, OnlyAWholeNumberHasAValue) {
  const JsonValue list = *JsonValue::parse(R"([-9223372036854775808,7,7.0,1e30,"7",true])");
  std::vector<int64_t> numbers;
  for (const JsonValue& item : list.items()) numbers.push_back(item.number());
  EXPECT_EQ(numbers, (std::vector<int64_t>{INT64_MIN, 7, 0, 0, 0, 0}));
}

TEST(Json, AWrittenNullExistsAndAnAbsentMemberDoesNot) {
  const JsonValue object = *JsonValue::parse(R"({"a":null})");
  EXPECT_TRUE(object["a"].exists());
  EXPECT_FALSE(object["b"].exists());
}

TEST(Json, ControlsAreWhiteSpaceOnlyOutsideStrings) {
  EXPECT_TRUE(JsonValue::parse("[\"\\\\\",\n\t\r\"\\\"\",\n1]"));
  for (const std::string& text : Strings{"[\"\n\"]", "[\"\\\"\t\"]", {"[1]\0", 4}, "[1] 2", ""})
    EXPECT_FALSE(JsonValue::parse(text)) << text;
}

TEST(Json, ALoneSurrogateIsRefusedUnlessItIsToBeMended) {
  const std::string text = R"("\ud83d \ud83d\ude00 \\ud83d")";
  EXPECT_FALSE(JsonValue::parse(text));
  EXPECT_EQ(parse_json(text, {.mends_surrogates = true})->text(), "\ufffd \U0001f600 \\ud83d");
}

TEST(Json, ByteEscapesAreBytesOnlyInOurOwnEncoding) {
  EXPECT_EQ(JsonValue::parse(R"("\uefff")")->text(), "\xff");
  EXPECT_EQ(parse_json(R"("\uefff")", {.strings = JsonStrings::kUnicode})->text(), "\uefff");
}

TEST(Json, ValuesKnowTheirLines) {
  JsonParser parser("{\"a\":\n[1\n,\n2]}\n\n3\n[\n?", {});
  const JsonValue first = *parser.parse_next();
  EXPECT_EQ(first["a"].line(), 1U);
  EXPECT_EQ(first["a"].items()[0].line(), 2U);
  EXPECT_EQ(first["a"].items()[1].line(), 4U);
  EXPECT_EQ(parser.parse_next()->line(), 6U);
  EXPECT_FALSE(parser.parse_next());
  EXPECT_EQ(parser.line(), 8U);
}

TEST(Json, WhatAFilterTurnsDownIsCheckedButNotBuiltOrCounted) {
  const JsonOptions options{.max_values = 5, .keeps = [](const Strings& path) {
                              return path.back() != "big" && path.size() <= 2;
                            }};
  const std::string text = R"({"big":[1,2,{"a":[3]},4,5],"a":[[6],7],"b":{"big":8}})";
  EXPECT_EQ(parse_json(text, options)->str(), R"({"a":[[],7],"b":{}})");
  EXPECT_FALSE(parse_json(text, {.max_values = 5}));
  EXPECT_FALSE(parse_json(R"({"big":[1,,2]})", options));
}

TEST(Json, SalvageGivesWhatCameBeforeTheFault) {
  EXPECT_EQ(JsonParser(R"({"id":1,"a":[2,?)", {}).salvage().str(), R"({"id":1,"a":[2]})");
}

TEST(JsonLimits, DeepNestingIsRefusedAtItsFirstLevelTooMany) {
  for (const char* piece : {"[", R"({"":)"}) {
    const std::string text = repeated_to(16'000'000, "", piece);
    JsonParser parser(text, {});
    EXPECT_FALSE(parser.parse());
    EXPECT_EQ(parser.fault(), JsonParser::Fault::kTooDeep);
    EXPECT_EQ(parser.values(), 101U);
  }
  EXPECT_TRUE(JsonValue::parse(std::string(100, '[') + std::string(100, ']')));
}

TEST(JsonLimits, ALongListIsRefusedBeforeItsTreeIsSevenTimesItsSize) {
  const std::string text = repeated_to(16'000'000, "[", "0,") + "0]";
  JsonParser parser(text, {});
  EXPECT_EQ(parser.parse().error().kind, ErrorKind::kTooLarge);
  EXPECT_EQ(parser.values(), kMaxJsonValues + 1);
  EXPECT_LT(parser.values() * sizeof(JsonValue), 7 * text.size());
  EXPECT_TRUE(parse_json("[0,0]", {.max_values = 3}));
  EXPECT_FALSE(parse_json("[0,0,0]", {.max_values = 3}));
}

// Pins of MCP tools that earlier releases wrote with nlohmann's writer are compared as text.
TEST(Json, UnicodeStringsAreSpelledAsNlohmannSpellsThem) {
  std::string text = "\u00e9\u202e\uef80\U0001f600";
  for (int byte = 0; byte < 0x80; ++byte) text += static_cast<char>(byte);
  for (const std::string separator : {"", "\u2028", "\u2029", "\u0085"}) {
    const JsonValue value(JsonValue::Type::kText, text + separator);
    EXPECT_EQ(format_json(value, {.strings = JsonStrings::kUnicode}),
              nlohmann::json(value.text()).dump(-1, ' ', !separator.empty()));
  }
  const std::string tree = R"({"b":[1,{},[],{"d":null,"c":[true]}],"a":""})";
  EXPECT_EQ(format_json(*parse_json(tree, {.form = JsonForm::kAsWritten}),
                        {.is_indented = true, .sorts_keys = true}),
            nlohmann::json::parse(tree).dump(2));
}

TEST(Json, EditsPutAMemberLastAndMakeTheContainersOnTheWay) {
  JsonValue value = *JsonValue::parse(R"({"a":1,"b":2,"c":3})");
  value.object_at("a").object_at("d").set_flag("e", true);
  value.erase("c");
  value.find("b")->push_text("f");
  EXPECT_EQ(value.str(), R"({"b":["f"],"a":{"d":{"e":true}}})");
}

}  // namespace
}  // namespace redoubt
