#include "frontends/http/api/contract.h"

#include <gtest/gtest.h>

#include "support/error_text.h"

namespace redoubt::http {
namespace {

class Contract : public testing::Test {
 protected:
  const JsonValue& operation(const char* method, const char* path) const {
    return *contract_.match(method, path).operation;
  }

  ApiContract contract_ = ApiContract::load().value();
};

TEST_F(Contract, APathHasOneRouteOrNone) {
  const ApiContract::Match match = contract_.match("DELETE", "/v1/sandboxes/a%2Fb/exec/7");
  ASSERT_NE(match.operation, nullptr);
  EXPECT_EQ((*match.operation)["operationId"].text(), "killExec");
  EXPECT_EQ(match.names, Strings({"a/b", "7"}));

  const ApiContract::Match wrong_method = contract_.match("PUT", "/v1/sandboxes");
  EXPECT_EQ(wrong_method.operation, nullptr);
  EXPECT_EQ(wrong_method.methods, Strings({"GET", "POST"}));
  for (const char* path : {"", "/v1/sandboxes/", "/v1/sandboxes//stop", "v1/sandboxes",
                           "/V1/sandboxes", "/v1/%73andboxes", "/v1/sandboxes/a/../b"})
    EXPECT_EQ(contract_.match("DELETE", path).methods, Strings()) << path;
}

TEST_F(Contract, AQueryGetsTheTypesOfItsOperation) {
  const JsonValue& diff = operation("GET", "/v1/sandboxes/a/diff");
  EXPECT_EQ(contract_.read_query(diff, "path=a+b&renames=True&path=%22%2B").value().str(),
            R"({"path":["a b","\"+"],"renames":true})");
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"", "path is missing"},
      {"path=a&path=b", "given twice"},
      {"path=a&ofset=1", "did you mean 'offset'?"},
      {"path=a&offset=-1", "of the type integer"},
      {"path=a&offset=1.5", "of the type integer"},
      {"path=a&offset=1,\"length\":2", "of the type integer"},
      {"path=a&offset=18446744073709551615", "offset must"}};
  const JsonValue& read = operation("GET", "/v1/sandboxes/a/file");
  const JsonValue typed = contract_.read_query(read, "path=7&offset=007").value();
  EXPECT_EQ(typed["path"].text(), "7");
  EXPECT_EQ(typed["offset"].number(), 7);
  for (const auto& [query, why] : kCases)
    EXPECT_PRED2(has_text, error_text(contract_.read_query(read, query)), why) << query;
}

TEST_F(Contract, ABodyIsCheckedAgainstItsSchema) {
  const JsonValue& schema =
      operation("POST", "/v1/sandboxes")["requestBody"]["content"]["application/json"]["schema"];
  const auto objection_to = [&](const std::string& body) {
    return error_text(contract_.check_value(schema, JsonValue::parse(body).value(), "the body"));
  };
  EXPECT_EQ(objection_to(R"({"allow": ["a.test"], "env": {"A": ""}, "memory": 1, "cpus": 0.5})"),
            "");
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"[]", "the body must be of the type object"},
      {R"({"alow": []})", "did you mean 'allow'?"},
      {R"({"allow": "a.test"})", "allow must be of the type array"},
      {R"({"allow": [null]})", "each of allow must be of the type string"},
      {R"({"env": {"A": 1}})", "each of env must be of the type string"},
      {R"({"keep": "false"})", "keep must be of the type boolean"},
      {R"({"memory": 1.5})", "string or integer"},
      {R"({"pids": 0})", "pids must be at least 1"},
      {R"({"backend": "chroot"})", "backend cannot be 'chroot'"}};
  for (const auto& [body, why] : kCases) EXPECT_PRED2(has_text, objection_to(body), why) << body;

  // A length counts characters, and not bytes.
  const std::string longest = join(Strings(200, "\u20ac"), "");
  EXPECT_EQ(objection_to(concat(R"({"label": ")", longest, "\"}")), "");
  EXPECT_PRED2(has_text, objection_to(concat(R"({"label": "a)", longest, "\"}")), "at most 200");
}

}  // namespace
}  // namespace redoubt::http
