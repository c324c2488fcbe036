#include "gateway/web/reply_links.h"

#include <zlib.h>

#include <gtest/gtest.h>

#include "gateway/web/known_links.h"
#include "gateway/web/read_request.h"
#include "net/http1.h"
#include "policy/read_budget.h"

namespace redoubt::gateway {
namespace {

WebUrl docs_page(std::string target = "/guide/intro.html?v=1") {
  return {true, net::HostName::parse("docs.test").value(), std::move(target)};
}

Strings links_of(std::string_view body, const std::vector<net::Header>& headers = {},
                 size_t piece_size = SIZE_MAX) {
  Strings urls;
  Budget memory(net::ContentDecoder::kMaxMemory);
  const auto take = [&](const WebUrl& url, uint16_t rank) {
    urls.push_back(replace_all(url.str(), "https://docs.test", ""));
    EXPECT_EQ(rank, urls.size());
  };
  ReplyLinks links(docs_page(), take, memory);
  net::MessageHead head{.status = 200};
  for (const net::Header& header : headers) head.headers.add(header);
  links.see_head(head);
  for (; !body.empty(); body.remove_prefix(std::min(piece_size, body.size()))) {
    for (std::string_view piece = body.substr(0, piece_size); links.see_body(piece);) {
    }
  }
  links.see_end();
  return urls;
}

std::string deflated(const std::string& text) {
  uLongf size = compressBound(text.size());
  std::string bytes(size, '\0');
  compress(reinterpret_cast<Bytef*>(bytes.data()), &size,
           reinterpret_cast<const Bytef*>(text.data()), text.size());
  return bytes.substr(0, size);
}

TEST(ReplyLinks, AreLearnedAsClientsRequestThem) {
  const std::pair<std::string_view, Strings> cases[] = {
      {R"(<a href="next.html#top">)", {"/guide/next.html"}},
      {"<A HREF = '../up/'><img src=a.png>", {"/up/", "/guide/a.png"}},
      {R"(<a href="?page=2&amp;q=&#x41;&#66;&copy=1">)", {"/guide/intro.html?page=2&q=AB&copy=1"}},
      {"<a href=\" /a\n/b c \">", {"/a/b%20c"}},
      {R"(<a href="\x\y">)", {"/x/y"}},
      {R"(<a href="//CDN.test:443">)", {"https://cdn.test/"}},
      {R"(<a href="http://old.test/a">)", {"http://old.test/a", "https://old.test/a"}},
      {"<a href='/caf\xc3\xa9?q=\xc3\xa9'>", {"/caf%C3%A9?q=%C3%A9", "/caf%C3%A9?q=\xc3\xa9"}},
      {"<a href='https://b\xc3\xbc"
       "cher.test/%7Ex'>",
       {"https://xn--bcher-kva.test/~x"}},
      {R"(<a href="/a|{b}">)", {"/a|%7Bb%7D", "/a%7C%7Bb%7D", "/a|{b}"}},
      {R"(<base target=_top href="/v2/"><base href="/v3/"><a href="x">)",
       {"/v2/", "/v3/", "/v2/x"}},
      {R"(<img srcset="s.png 1x,l,1.png 2x, x.png">)",
       {"/guide/s.png", "/guide/l,1.png", "/guide/x.png"}},
      {R"(<meta http-equiv=refresh content="0; URL=moved.html">)", {"/guide/moved.html"}},
      {R"(@import "a.css"; @import url(b.css); p{background:URL( '../c.png' )})",
       {"/guide/a.css", "/guide/b.css", "/c.png"}},
      {R"(import x from "./m.js"; fetch('/api/v1?a=b'); go('https://b.test/c',1))",
       {"/guide/m.js", "/api/v1?a=b", "https://b.test/c"}},
      {R"({"next":"https:\/\/b.test\/?a=1\u0026b=2","text":"http:x\nhttps://c.test/\n"})",
       {"https://b.test/?a=1&b=2", "https://c.test/"}},
      {"[a](api/Vec_(type).md \"title\"), ![b](<my file.png>)\n[c]: ../c.md",
       {"/guide/api/Vec_(type).md", "/guide/my%20file.png", "/c.md"}},
      {"[https://a.test/x](https://b.test/y)", {"https://a.test/x", "https://b.test/y"}},
      {"(see https://a.test/x), or https://b.test/y.",
       {"https://a.test/x", "https://b.test/y", "https://b.test/y."}},
      {"<loc>https://a.test/?a&amp;b</loc>", {"https://a.test/?a&b"}},
      {R"(<a href="mailto:a@b.test"><a href="https://u:p@b.test/"><a href="//b.test:8443/">
          <a href="https://10.0.0.1/"><img src="data:image/png;base64,AAAA" alt="x"/>)",
       {}},
  };
  for (const auto& [body, expected] : cases) {
    EXPECT_EQ(links_of(body), expected) << body;
    EXPECT_EQ(links_of(body, {}, 1), expected) << body;
  }
}

TEST(ReplyLinks, ComeInHeadersAndCompressedBodiesButNotInImages) {
  EXPECT_EQ(links_of("", {{"Location", "../a?b&amp;c"},
                          {"Link", R"(<p2>; rel="next", </s.css>; rel=preload)"},
                          {"Refresh", "3;url=/r"}}),
            Strings({"/a?b&amp;c", "/guide/p2", "/s.css", "/r"}));
  const std::string page = "<a href=/x>";
  EXPECT_EQ(links_of(deflated(page), {{"Content-Encoding", "deflate"}}, 3), Strings{"/x"});
  EXPECT_EQ(links_of(page, {{"Content-Encoding", "deflate"}}), Strings());
  EXPECT_EQ(links_of(page, {{"Content-Type", "image/png"}}), Strings());
  EXPECT_EQ(links_of(page, {{"Content-Type", "Text/HTML; charset=utf-8"}}), Strings{"/x"});
}

TEST(ReplyLinks, AreDecodedInStepsWithinABudgetThatIsReturnedWhenScanningStops) {
  Budget memory(net::ContentDecoder::kMaxMemory);
  size_t found = 0;
  const auto count = [&](const WebUrl&, uint16_t) { ++found; };
  net::MessageHead head{.status = 200};
  head.headers.add("Content-Encoding", "deflate");
  const std::string page = deflated("<a href=/x>" + std::string(256 * kKiB, ' '));
  const auto steps_of = [&](ReplyLinks& links, std::string_view body) {
    links.see_head(head);
    int steps = 0;
    while (links.see_body(body)) ++steps;
    return steps;
  };
  ReplyLinks stalled(docs_page(), count, memory);
  ReplyLinks crowded_out(docs_page(), count, memory);
  EXPECT_EQ(steps_of(stalled, page), 5);
  EXPECT_EQ(steps_of(crowded_out, page), 0);
  EXPECT_EQ(found, 1U);
  std::string_view damaged = "not deflate";
  EXPECT_FALSE(stalled.see_body(damaged));
  ReplyLinks later(docs_page(), count, memory);
  EXPECT_EQ(steps_of(later, page), 5);
  EXPECT_EQ(found, 2U);
}

TEST(ReplyLinks, AnEndlessLinkHidesNoLaterOne) {
  EXPECT_EQ(links_of(concat("<a href=\"", std::string(20'000, 'a'), " <a href=/x>")),
            Strings{"/x"});
}

TEST(ReplyLinks, OfOneReplyAreBounded) {
  std::string page;
  for (int i = 0; i < policy::kMaxLinkRank + 10; ++i) page += concat("src=/", i, " ");
  EXPECT_EQ(links_of(page).size(), policy::kMaxLinkRank);
}

TEST(KnownLinks, KeepTheLowestRankAndForgetTheOldest) {
  KnownLinks known;
  EXPECT_EQ(known.rank_of(docs_page("/a")), 0);
  for (const int rank : {9, 3, 7}) known.add(docs_page("/a"), static_cast<uint16_t>(rank));
  EXPECT_EQ(known.rank_of(docs_page("/a")), 3);
  EXPECT_EQ(known.rank_of(docs_page("/A")), 0);
  EXPECT_EQ(known.rank_of({false, docs_page().host, "/a"}), 0);
  WebUrl other = docs_page();
  for (size_t i = 1; i <= 2 * KnownLinks::kGenerationSize; ++i) {
    other.target = std::to_string(i);
    known.add(other, 1);
    if (i != KnownLinks::kGenerationSize) continue;
    EXPECT_EQ(known.rank_of(docs_page("/a")), 3);
  }
  EXPECT_EQ(known.rank_of(docs_page("/a")), 0);
  EXPECT_EQ(known.rank_of(other), 1);
}

TEST(ReadRequest, HasFixedHeadersAndIsOnlyForABodilessRequestAtTheUsualPort) {
  EXPECT_EQ(net::serialize_head(build_read(docs_page("/a?b"), true)),
            "HEAD /a?b HTTP/1.1\r\nHost: docs.test\r\nUser-Agent: Mozilla/5.0 (compatible; "
            "redoubt)\r\nAccept: */*\r\nAccept-Encoding: identity\r\n\r\n");
  const net::HostName host = docs_page().host;
  using enum net::Framing;
  EXPECT_TRUE(is_readable({.method = "GET"}, {host, 443, true}));
  EXPECT_TRUE(is_readable({.method = "HEAD", .framing = kLength}, {host, 80, false}));
  EXPECT_FALSE(is_readable({.method = "GET"}, {host, 443, false}));
  EXPECT_FALSE(is_readable({.method = "GET"}, {host, 80, true}));
  EXPECT_FALSE(is_readable({.method = "get"}, {host, 443, true}));
  EXPECT_FALSE(is_readable({.method = "GET", .framing = kChunked}, {host, 443, true}));
  EXPECT_FALSE(is_readable({.method = "GET", .framing = kLength, .length = 1}, {host, 443, true}));
}

}  // namespace
}  // namespace redoubt::gateway
