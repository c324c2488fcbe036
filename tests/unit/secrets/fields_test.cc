#include "secrets/fields.h"

#include <gtest/gtest.h>

#include "support/error_text.h"

namespace redoubt::secrets {
namespace {

TEST(SecretFields, AreReadAsTheirOwnProgramsReadThem) {
  constexpr struct {
    const char* text;
    const char* field;
    const char* value;
  } kCases[] = {{"A=first\nA=last\n", "A", "last"},
                {"A='b # c' # note", "A", "b # c"},
                {"A=b#c # note", "A", "b#c"},
                {"A=b=c==", "A", "b=c=="},
                {"AB=1\nBA=2", "A", ""},
                {"[work]\nA=1", "A", ""},
                {"[ work ]\nA=1", "work.A", "1"},
                {R"({"a": {"b": 12}})", "a.b", "12"},
                {R"({"a": null})", "a", ""},
                {"// note\n{\"a\": \"b\",}", "a", "b"}};
  for (const auto& [text, field, value] : kCases)
    EXPECT_EQ(read_field(text, field).value_or("an error"), value) << text;
  EXPECT_PRED2(has_text, error_text(read_field(R"({"a": {"b": "c"}})", "a")), "is not text");
}

// A settings file can have both, as Docker's has for registry.test and registry.test.eu.
TEST(SecretFields, AKeyWithDotsIsFoundBesideAShorterOne) {
  const char* text = R"({"api.test": {"token": "short"}, "api.test.eu": {"token": "long"}})";
  EXPECT_EQ(read_field(text, "api.test.token").value(), "short");
  EXPECT_EQ(read_field(text, "api.test.eu.token").value(), "long");
}

TEST(SecretFields, AnExpiryIsTheSameTimeInEverySpelling) {
  for (const char* text : {"1893456000", "1893456000.5", "1893456000000", "2030-01-01T00:00:00Z",
                           "2030-01-01t00:00:00.123z", "2030-01-01 02:00:00+02:00",
                           "e30.eyJleHAiOjE4OTM0NTYwMDB9.c2ln"})
    EXPECT_EQ(parse_expiry(text).value_or(0), 1'893'456'000'000'000'000) << text;
  for (const char* text : {"", "soon", "-1", "2030-01-01", "2030-01-01T00:00:00", "e30.e30.c2ln"})
    EXPECT_FALSE(parse_expiry(text)) << text;
}

TEST(SecretFields, AFarExpiryDoesNotWrapIntoThePast) {
  for (const char* text : {"9999-12-31T23:59:59Z", "18446744073709551615"})
    EXPECT_EQ(parse_expiry(text).value_or(0), 9'000'000'000'000'000'000) << text;
}

}  // namespace
}  // namespace redoubt::secrets
