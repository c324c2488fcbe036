#pragma once

#include "base/file.h"
#include "gateway/io/budget.h"
#include "gateway/web/link_scanner.h"
#include "gateway/web/web_url.h"
#include "net/content_decoder.h"
#include "net/http_message.h"

namespace redoubt::gateway {

// The links of one reply, as it streams past. Each gets a rank of its own, which depends only on
// the reply: the price of a link rests on that (see policy/read_budget.h).
class ReplyLinks {
 public:
  using Sink = std::function<void(const WebUrl& url, uint16_t rank)>;
  // Of the decoded body, and again of the URLs that are made from it.
  static constexpr size_t kMaxScannedSize = 16 * kMiB;

  // A compressed body is not scanned unless `memory` has room for its decoder.
  ReplyLinks(WebUrl page, Sink sink, Budget& memory);
  ReplyLinks(const ReplyLinks&) = delete;
  ReplyLinks& operator=(const ReplyLinks&) = delete;

  void see_head(const net::MessageHead& reply);
  // Does a bounded step, and takes what it uses from `piece`. False once no more is to be done.
  bool see_body(std::string_view& piece);
  void see_end();

 private:
  void take(std::string_view link, bool is_base);
  bool is_full() const;
  void stop_scanning();

  WebUrl base_;
  Sink sink_;
  LinkScanner scanner_;
  std::optional<Budget::Share> memory_;
  std::unique_ptr<net::ContentDecoder> decoder_;
  bool has_base_tag_ = false;
  size_t unscanned_ = 0;  // how much more of the body is to be scanned
  size_t resolved_size_ = 0;
  uint16_t last_rank_ = 0;
};

}  // namespace redoubt::gateway
