#include "gateway/examine/content_scanner.h"

#include <gtest/gtest.h>

#include "base/json.h"
#include "gateway/examine/graphql.h"
#include "gateway/mcp_sessions.h"

namespace redoubt::gateway {
namespace {

using namespace std::string_literals;

constexpr const char* kJsonType = "application/json";
constexpr const char* kFormType = "application/x-www-form-urlencoded";
constexpr const char* kMultipartType = "multipart/form-data; boundary=b";

// What is found, in words. It has to be the same when the body comes a byte at a time.
std::string found_in(const char* type, std::string_view body,
                     net::MessageHead request = {.method = "POST", .target = "/"}) {
  request.framing = net::Framing::kChunked;
  if (*type != '\0') request.headers.add("Content-Type", type);
  ContentScanner whole(request);
  ContentScanner bytewise(request);
  whole.scan(body);
  for (const char byte : body) bytewise.scan({&byte, 1});
  net::RequestFacts facts;
  net::RequestFacts same;
  whole.report(facts);
  bytewise.report(same);
  EXPECT_TRUE(facts.signs == same.signs && facts.method_overrides == same.method_overrides) << body;
  Strings words = facts.method_overrides;
  if (facts.signs.has_mutation) words.emplace_back("mutation");
  if (facts.signs.publishes_package) words.emplace_back("package");
  if (facts.signs.is_unreadable) words.emplace_back("unreadable");
  return join(words, " ");
}

std::string part_with(std::string_view parameters, std::string_view value) {
  return concat("--b\r\nContent-Disposition: form-data; ", parameters, "\r\n\r\n", value, "\r\n");
}

TEST(ContentScanner, FindsAMethodOverrideInEachFormat) {
  for (const std::string& body :
       Strings{R"({"_method":"DELETE"})", R"({"a":{"b":["\"",1]},"_method" : "delete"})",
               R"({"\u005fmethod":"\u0044ELETE"})", R"({"_method":["DELETE"]})",
               R"({"_method":"POST","_method":"DELETE"})", "\xef\xbb\xbf{\"_method\":\"DELETE\"}",
               concat(R"({"a":")", std::string(5000, 'x'), R"(","_method":")",
                      std::string(200, ' '), R"(DELETE"})")}) {
    EXPECT_EQ(found_in(kJsonType, body), "DELETE") << body;
    EXPECT_EQ(found_in("text/plain", body), "DELETE") << body;
  }
  for (const char* body : {"_method=DELETE", "a=b&%5Fmethod=%64elete&c", "a=%&.method=DELETE",
                           "a=b;_method[]=DELETE", "[[_method]=DELETE"}) {
    EXPECT_EQ(found_in(kFormType, body), "DELETE") << body;
    EXPECT_EQ(found_in("", body), "DELETE") << body;
  }
  for (const char* name : {R"(name="_method")", "NAME=_method", R"(name="_me\thod")",
                           "name*=UTF-8''%5Fmethod", "x=y;\r\n name='_method'"}) {
    EXPECT_EQ(found_in(kMultipartType, part_with("name=file", "a:b") + part_with(name, "DELETE")),
              "DELETE")
        << name;
  }
  EXPECT_EQ(found_in(kMultipartType, "--b\ncontent-disposition : a; name=_method\n\nPUT\n"), "PUT");
}

TEST(ContentScanner, WhatServersCouldReadOtherwiseIsUnreadable) {
  EXPECT_EQ(found_in(kJsonType, "{\0\"\0"s), "unreadable");
  EXPECT_EQ(found_in(kJsonType, R"({/* " */"_method":"DELETE"})"), "unreadable");
  EXPECT_EQ(found_in("application/json; charset=utf-7", "{}"), "unreadable");
  EXPECT_EQ(found_in(kMultipartType, part_with("name=_method", "=44ELETE")), "unreadable");
}

TEST(ContentScanner, ReadsACompressedBody) {
  const std::string body = R"({"_method":"DELETE"})";
  // One stored block of gzip. The checksum at its end is not reached.
  const std::string stored = "\x1f\x8b\x08\0\0\0\0\0\0\x03\0\x14\0\xeb\xff"s + body;
  net::MessageHead request{.method = "POST", .target = "/"};
  request.headers.add("Content-Encoding", "gzip");
  EXPECT_EQ(found_in(kJsonType, stored, request), "DELETE");
  EXPECT_EQ(found_in(kJsonType, body, request), "DELETE unreadable");
}

TEST(ContentScanner, FindsAMutationWhateverThePath) {
  for (const char* body :
       {R"({"query":"mutation{a}"})", R"([{"query":"{a}"},{"query":"mutation A {a}"}])",
        R"({"variables":{},"query":"query Q{a}\nmutation\tM($a: B){a}"})",
        R"({"Query":"mut\u0061tion #\n{a}"})"}) {
    EXPECT_EQ(found_in(kJsonType, body), "mutation") << body;
  }
  EXPECT_EQ(found_in("application/graphql", "mutation { a }"), "mutation");
  EXPECT_EQ(found_in(kFormType, "query=%23;%0Amutation+%7Ba%7D"), "mutation");
  EXPECT_EQ(found_in(kMultipartType, part_with("name=operations", R"({"query":"mutation{a}"})")),
            "mutation");
  EXPECT_EQ(found_in(kMultipartType, part_with("name=query", "mutation{a}")), "mutation");
  EXPECT_EQ(found_in("", "", {.method = "GET", .target = "/api?query=mutation%7Ba%7D"}),
            "mutation");
}

TEST(ContentScanner, FindsAPackageThatIsPublished) {
  const net::MessageHead put{.method = "PUT", .target = "/left-pad"};
  for (const char* body : {R"({"_id":"a","dist-tags":{)", R"({"_attachments":{"a-1.0.0.tgz":{)",
                           R"({"_attachments":{"a":{}},"versions":{}})"}) {
    EXPECT_EQ(found_in(kJsonType, body, put), "package") << body;
    EXPECT_EQ(found_in(kJsonType, body), "") << body;
  }
  EXPECT_EQ(found_in(kJsonType, R"({"_attachments":{"photo.png":{}}})", put), "");
  EXPECT_EQ(found_in(kMultipartType, part_with(R"(name=":action")", "file_upload")), "package");
}

TEST(ContentScanner, OrdinaryBodiesShowNothing) {
  for (const char* body :
       {R"({"_method":"getUser"})", R"({"text":"{\"_method\":\"DELETE\"} // it's"})",
        R"({"messages":[{"input":{"_method":"DELETE","query":"mutation{a}"}}]})",
        R"({"a":"_method","b":"DELETE"})", R"x({"query":"gene mutation (BRCA1)"})x",
        R"({"query":"{ permutation { mutations { a } } }"})", "no JSON"}) {
    EXPECT_EQ(found_in(kJsonType, body), "") << body;
  }
  EXPECT_EQ(found_in(kFormType, "payment_method=DELETE&query=mutation+testing"), "");
  EXPECT_EQ(
      found_in(kMultipartType, part_with("name=file", R"(<input name="_method" value="DELETE">)")),
      "");
  EXPECT_EQ(found_in(kJsonType, "{ // tsconfig\n\"_method\":\"DELETE\"}",
                     {.method = "PUT", .target = "/"}),
            "");
}

TEST(GraphQlNames, AreGivenOnlyWhereEveryParserAgrees) {
  const auto names = [](std::string_view query, std::string_view more = "") {
    const std::string body = concat(R"({"query":)", json_string(query), more, "}");
    return join(find_graphql_mutations(body).value().mutations, " ");
  };
  EXPECT_EQ(names("mutation A($i: I! = {a: 1}) { createIssue(input: $i) { issue { ...F } } }"),
            "createIssue");
  EXPECT_EQ(
      names(R"(query { a } mutation { createIssue: deleteRef(a: "\"){") @skip(if: false) wipe })"),
      "deleteRef wipe");
  for (const char* query :
       {"mutation { a ...F } fragment F on Mutation { wipe }", "mutation { a # }\n wipe }",
        R"(mutation { a(b: """ " """) wipe })", "mutation { a(b: \"\n\") }", "mutation { a",
        "mutation { a ) wipe ( }"}) {
    EXPECT_EQ(names(query), "") << query;
  }
  EXPECT_EQ(names("mutation { a }", R"(,"query":"mutation { b }")"), "a b");
  EXPECT_EQ(names("mutation { a }", R"(,"documentId":"7")"), "");
}

TEST(McpSessions, OnlyTheServersOwnSessionAtItsOwnUrlIsKnown) {
  const auto head = [](const char* method, const char* id) {
    net::MessageHead made{.method = method, .status = 200};
    if (*id != '\0') made.headers.add("Mcp-Session-Id", id);
    return made;
  };
  McpSessions sessions;
  sessions.note_reply("/mcp", head("POST", ""), head("", "1"));
  sessions.note_reply("/echo", head("POST", "2"), head("", "2"));
  EXPECT_TRUE(sessions.is_ended_by("/mcp", head("DELETE", "1")));
  EXPECT_FALSE(sessions.is_ended_by("/mcp", head("DELETE", "2")));
  EXPECT_FALSE(sessions.is_ended_by("/items/7", head("DELETE", "1")));
  EXPECT_FALSE(sessions.is_ended_by("/echo", head("DELETE", "2")));
}

}  // namespace
}  // namespace redoubt::gateway
