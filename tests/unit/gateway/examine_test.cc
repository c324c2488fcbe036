#include "gateway/examine/examine.h"

#include <gtest/gtest.h>

#include "gateway/examine/tool_calls.h"

namespace redoubt::gateway {
namespace {

std::string finding_in(std::string_view body,
                       net::Examination examination = net::Examination::kModelCall,
                       const char* target = "/") {
  net::MessageHead request{.method = "POST", .target = target};
  request.headers.add("Content-Type", "application/json; charset=UTF-8");
  net::RequestFacts facts;
  examine_body(examination, request, body, true, facts);
  return facts.finding + facts.graphql.finding;
}

TEST(ModelCall, EveryWayToHaveTheProviderFetchIsFound) {
  for (
      const char* body : {
          R"({"tools":[{"name":"a"},{"type":"web_fetch_20250910","name":"web_fetch"}]})",
          R"({"tools":[{"type":"a_tool_of_next_year"}]})",
          R"({"mcp_servers":[{"url":"https://a.test"}]})",
          R"({"messages":[{"content":[{"type":"image","source":{"type":"url","url":"https://a.test"}}]}]})",
          R"({"messages":[{"content":[{"content":[{"source":{"url":"https://a.test"}}]}]}]})",
          R"({"requests":[{"params":{"tools":[{"type":"web_search_20250305"}]}}]})",
          R"({"tools":[{"type":"mcp","server_url":"https://a.test"}]})",
          R"({"tools":[{"type":"web_search"}]})",
          R"({"tools":[{"type":"namespace","tools":[{"type":"web_search"}]}]})",
          R"({"input":[{"content":[{"file_url":"https://a.test"}]}]})",
          R"({"messages":[{"content":[{"image_url":{"url":"https://a.test"}}]}]})",
          R"({"model":"gpt-4o-search-preview"})",
          R"({"tools":[{"url_context":{}}]})",
          R"({"tools":{"googleMaps":{}}})",
          R"({"contents":[{"parts":[{"fileData":{"fileUri":"https://a.test"}}]}]})",
      }) {
    EXPECT_NE(finding_in(body), "") << body;
  }
}

TEST(ModelCall, NoSpellingHidesAFetch) {
  for (
      const char* body : {
          R"({"\u0074ools":[{"type":"web\u005ffetch"}]})",
          R"({"tools":[{"type":"web_fetch"}],"tools":[]})",
          R"({"tools":[{"type":"custom","type":"web_fetch"}]})",
          R"({"tools":[{"input_schema":{},"type":"web_fetch"}]})",
          R"({"tools":[{"type":"web_search","external_web_access":false,"external_web_access":true}]})",
          R"([null,[[null,{}]]])",
          R"({} {"tools":[{"type":"web_fetch"}]})",
          R"({"a":NaN,"tools":[{"type":"web_fetch"}]})",
      }) {
    EXPECT_NE(finding_in(body), "") << body;
  }
  EXPECT_NE(finding_in("{\"a\":" + std::string(100'000, '[')), "");
}

TEST(ModelCall, OrdinaryCallsPassWhateverTheyTalkAbout) {
  for (
      const char* body : {
          "",
          R"({"messages":[{"content":"fetch https://a.test with web_fetch \ud83d"}]})",
          R"({"tools":[{"name":"WebFetch","input_schema":{"properties":{"mcp_servers":{},"tools":{"type":"array"}}}}]})",
          R"({"messages":[{"content":[{"type":"tool_use","input":{"image_url":"https://a.test"}}]}]})",
          R"({"tools":[{"type":"bash_20250124","name":"bash"},{"type":"function","function":{"parameters":{"uri":"a"}}}]})",
          R"({"tools":[{"type":"web_search","external_web_access":false}]})",
          R"({"input":[{"content":[{"image_url":"data:image/png;base64,AAAA"}]}]})",
          R"({"tools":[{"functionDeclarations":[{"name":"a","parameters":{"urlContext":{}}}]}]})",
          R"({"contents":[{"parts":[{"functionCall":{"args":{"uri":"https://a.test"}}}]}]})",
      }) {
    EXPECT_EQ(finding_in(body), "") << body;
  }
}

TEST(ModelCall, HostedCodePassesOnlyWithItsNetworkOff) {
  const auto passes = [](std::string_view tool) {
    return finding_in(concat(R"({"tools":[)", tool, "]}")).empty();
  };
  const auto in_container = [](std::string_view members) {
    return concat(R"({"type":"code_interpreter","container":{"type":"auto")", members, "}}");
  };
  for (const std::string& tool :
       Strings{R"({"type":"code_execution_20250825","name":"code_execution"})",
               R"({"type":"programmatic_tool_calling"})", R"({"codeExecution":{}})",
               R"({"type":"shell","environment":{"network_policy":{"type":"disabled"}}})",
               in_container(""), in_container(R"(,"network_policy":{"type":"disabled"})")}) {
    EXPECT_TRUE(passes(tool)) << tool;
  }
  for (const std::string& tool : Strings{
           R"({"type":"code_execution_20990101","name":"code_execution"})",
           R"({"type":"code_interpreter"})", R"({"type":"code_interpreter","container":"cntr_1"})",
           R"({"type":"code_interpreter","container":{"type":"auto"},"container":"cntr_1"})",
           R"({"type":"web_fetch","type":"code_interpreter","container":{"type":"auto"}})",
           R"({"type":"shell","environment":{"network_policy":{"type":"allowlist"}}})",
           in_container(R"(,"network_policy":{})"), in_container(R"(,"network_policy":"disabled")"),
           in_container(R"(,"network_policy":{"type":"disabled","allowed_domains":["a.test"]})"),
           in_container(R"(,"network_policy":{"type":"disabled","type":null})")}) {
    EXPECT_FALSE(passes(tool)) << tool;
  }
}

TEST(ModelCall, ASearchPassesOnlyIfItKeepsToTheCache) {
  const auto passes = [](const char* body, const char* target = "/v1/alpha/search") {
    return finding_in(body, net::Examination::kModelCall, target).empty();
  };
  EXPECT_TRUE(passes(R"({"settings":{"external_web_access":false}})"));
  EXPECT_TRUE(passes(R"({"settings":{"external_web_access":"cached"}})"));
  EXPECT_TRUE(passes("{}", "/v1/responses"));
  for (const char* body : {
           "{}",
           R"({"settings":{"external_web_access":true}})",
           R"({"settings":{"external_web_access":"indexed"}})",
           R"({"settings":{"externalWebAccess":false}})",
           R"({"input":{"settings":{"external_web_access":false}}})",
           R"({"settings":{"external_web_access":false},"settings":null})",
           R"({"settings":{"external_web_access":false,"external_web_access":null}})",
       }) {
    EXPECT_FALSE(passes(body)) << body;
  }
  EXPECT_FALSE(passes("{}", "/own/v1%2FAlpha//search/"));
  EXPECT_FALSE(passes(
      R"({"tools":[{"type":"web_search","external_web_access":false,"external_web_access":null}]})",
      "/v1/responses"));
}

TEST(ToolCalls, ABodyOfAFewZerosIsNoJson) {
  for (size_t size = 0; size <= kJsonSniffSize; ++size)
    EXPECT_FALSE(may_be_json(std::string(size, '\0'))) << size;
  EXPECT_TRUE(may_be_json({"\0\0\0{\0", 5}));
}

TEST(GraphQl, OnlyWhatSurelyReadsPasses) {
  const auto passes = [](const char* body, const char* target = "/graphql") {
    return finding_in(body, net::Examination::kGraphQl, target).empty();
  };
  EXPECT_TRUE(passes(R"({"query":"query { clientMutationId }","variables":{"query":"mutation"}})"));
  EXPECT_FALSE(passes(R"({"query":"query A { a } mutation B { b }"})"));
  EXPECT_FALSE(passes(R"([{"query":"{ a }"},{"query":"\u006dutation{b}"}])"));
  EXPECT_FALSE(passes(R"({"id":"a stored query"})"));
  EXPECT_FALSE(passes(R"({"query":"{ a }"})", "/graphql?query=mutation"));
}

TEST(GraphQl, NoCommentOrStringHidesAMutationsName) {
  EXPECT_EQ(
      finding_in(R"({"query":"mutation Own($a:ID){x:star(a:\"#\") mergeIt #c(\n #d\n(a:$a)}"})",
                 net::Examination::kGraphQl),
      "a GraphQL mutation (star, mergeIt, c, d)");
}

std::string packet(const std::string& line) {
  return to_hex(std::string{0, static_cast<char>(line.size() + 4)}) + line;
}

net::PushFacts push_in(const std::string& body, bool is_whole = true) {
  net::RequestFacts facts;
  examine_body(net::Examination::kGitPush, {}, body, is_whole, facts);
  return facts.push;
}

TEST(GitPush, OnlyWhatEveryServerReadsAlikeIsUnderstood) {
  using namespace std::string_literals;
  const std::string ids = concat(std::string(40, 'a'), " ", std::string(40, '0'), " ");
  const std::string command = packet(ids + "refs/heads/old\0 report-status\n"s);
  const net::PushFacts push = push_in(packet("shallow " + std::string(40, 'b')) + command + "0000");
  ASSERT_EQ(push.updates.size(), 1);
  EXPECT_EQ(push.updates[0].name, "refs/heads/old");
  EXPECT_EQ(push.updates[0].to, "");
  EXPECT_TRUE(push_in(command + "0000PACK", false).is_understood);
  EXPECT_TRUE(push_in("0000").is_understood);

  EXPECT_FALSE(push_in("0000", false).is_understood);
  for (const std::string& body :
       {command, "0000" + command, concat(command, "0000", command, "0000"),
        concat(command, "0001", command), packet(ids + "refs/heads/agent/../main") + "0000",
        packet(ids + "main") + "0000", packet(ids + "refs/heads/*") + "0000",
        packet("push-cert\0"s) + command + "0000", ""s}) {
    EXPECT_FALSE(push_in(body).is_understood) << body;
  }
}

Strings calls_in(std::string_view body) {
  Strings found;
  for (const net::ToolCall& call : find_tool_calls(body))
    found.push_back(call.name + call.arguments);
  return found;
}

TEST(ToolCalls, EverySpellingThatIsFoundHasItsArguments) {
  for (const char* body : {
           R"({"method":"tools/call","params":{"name":"a","arguments":{"n":1}}})",
           R"({"params":{"arguments":{"n":1},"name":"a"},"Method":"tools/call"})",
           R"({"method":"tools/call","param\u017f":{"NAME":"a","Arguments":{"n":1}}})",
           R"({"method":"tools/call","method":"ping","params":{"name":"a","arguments":{"n":1}}})",
           R"({"method":"tools/call","params":{"name":"a","arguments":{"n":1},"arguments":null}})",
           R"({"method":"tools/call","params":{"name":"a","arguments":{"n":1}},"params":{}})",
           R"([[{"method":"tools/call","params":{"name":"a","arguments":{"n":1}}}]])",
       }) {
    EXPECT_EQ(calls_in(body), Strings{R"(a{"n":1})"}) << body;
  }
}

TEST(ToolCalls, EachOfABatchHasItsOwnArguments) {
  EXPECT_EQ(calls_in(R"([{"METHOD":"tools/call","params":{"name":"a","arguments":{"n":1}}},
                         {"method":"prompts/get","params":{"name":"b","arguments":{"n":2}}},
                         {"method":"tools/call","params":{"name":"b"}},
                         {"method":"tools/call","params":{"name":"b","arguments":3}}])"),
            (Strings{R"(a{"n":1})", "b", "b3"}));
}

TEST(ToolCalls, ArgumentsAreCopiedAsTheyWereSent) {
  const std::string arguments =
      R"({"z":[[],{},null,true,false,-1,1.50,123456789012345678901234567890,"{",":","]"],)"
      R"("z":{"params":{"arguments":"\n\u202e\""}},"":""})";
  EXPECT_EQ(calls_in(concat(R"({"method":"tools/call","params":{"arguments":)",
                            replace_all(arguments, ",", " ,\n"), R"(,"name":"a"}})")),
            Strings{"a" + arguments});
}

}  // namespace
}  // namespace redoubt::gateway
