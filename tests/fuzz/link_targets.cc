#include "gateway/web/reply_links.h"
#include "net/request_target.h"
#include "target.h"

namespace redoubt {
namespace {

Strings links_in(const net::MessageHead& head, std::string_view input) {
  Strings urls;
  const auto take = [&](const gateway::WebUrl& url, uint16_t rank) {
    urls.push_back(url.str());
    require(rank == urls.size());
    const auto sent = net::RequestTarget::parse(url.target);
    require(sent && sent->str() == url.target);
  };
  gateway::Budget memory(net::ContentDecoder::kMaxMemory);
  gateway::ReplyLinks links({true, net::HostName::parse("docs.test").value(), "/a/b?c"}, take,
                            memory);
  links.see_head(head);
  in_pieces(input, [&](std::string_view piece) {
    while (links.see_body(piece)) {
    }
    return true;
  });
  links.see_end();
  return urls;
}

// The read budget's bound rests on this: each link has a rank of its own, which the sandbox cannot
// change by the pace at which it takes the reply, and is spelled as it would be sent.
void fuzz_reply_links(std::string_view input) {
  if (input.empty()) return;
  net::MessageHead head{.status = 200};
  require(links_in(head, input) == links_in(head, concat("\xff", input.substr(1))));
  for (const char* name : {"location", "link", "refresh"}) head.headers.add(name, input.substr(1));
  head.headers.add("content-encoding", "deflate");
  links_in(head, input);
}

}  // namespace

std::vector<FuzzTarget> link_targets() {
  return {{"reply-links",
           fuzz_reply_links,
           {"\1<base href='//b.test/x/'><a href=\"../y?a=1&amp;b=&#x41;#z\"><img srcset='a 1x, b'>",
            "\2[a](b_(c).md \"t\") [d]: <e f>\n see http://g.test:80/%2e%2e/h|i. url( 'j' )",
            "\3@import \"a.css\"; {\"u\":\"https:\\/\\/b.test\\/?c\\u0026d\",\"v\":\"./e\"} 0; "
            "url=f"}}};
}

}  // namespace redoubt
