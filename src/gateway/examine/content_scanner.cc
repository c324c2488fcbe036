#include "gateway/examine/content_scanner.h"

#include <algorithm>

#include "gateway/examine/tool_calls.h"
#include "gateway/limits.h"

namespace redoubt::gateway {

ContentScanner::ContentScanner(const net::MessageHead& request)
    : is_post_(request.method == "POST"), is_put_(request.method == "PUT") {
  if (const Halves target = cut(request.target, '?'); target.found) {
    ContentFindings in_query;
    FormScanner().scan(target.after, in_query);
    query_has_mutation_ = in_query.signs.has_mutation;
  }
  if (request.framing == net::Framing::kNoBody || (!is_post_ && !is_put_)) return;

  const std::string type = lower_case(join(request.headers.values("content-type"), ","));
  const bool is_json = has_text(type, "json");
  Formats formats;
  if (is_post_) {
    // Rack reads a body with no type as a form.
    if (type.empty() || has_text(type, "urlencoded")) formats.form.emplace();
    if (has_text(type, "multipart")) formats.multipart.emplace();
    if (has_text(type, "graphql") && !is_json) formats.graphql.emplace();
  }
  expects_findings_ = is_json || formats.form || formats.multipart || formats.graphql ||
                      (is_post_ && type.starts_with("text/"));
  as_sent_ = formats;
  if (!expects_findings_) return;

  using enum JsonScanner::Doubts;
  if (is_json) formats.json = JsonScanner(is_post_ ? kEncodingAndSyntax : kEncoding);
  found_.signs.is_unreadable = is_json && has_odd_charset(request.headers);
  if (auto decoder = net::ContentDecoder::create(request.headers.tokens("content-encoding")))
    decoder_ = std::move(*decoder);
  (decoder_ ? as_decoded_ : as_sent_) = std::move(formats);
}

void ContentScanner::Formats::scan(std::string_view piece, ContentFindings& found) {
  json.scan(piece, found);
  if (form) form->scan(piece, found);
  if (multipart) multipart->scan(piece, found);
  if (graphql && std::ranges::any_of(piece, [&](char byte) { return graphql->take(byte); }))
    found.signs.has_mutation = true;
}

void ContentScanner::scan(std::string_view piece) {
  if (as_sent_) as_sent_->scan(piece, found_);
  if (decoder_) scan_decoded(piece);
}

void ContentScanner::scan_decoded(std::string_view piece) {
  while (as_decoded_) {
    const Result<std::string_view> decoded = decoder_->decode(piece);
    if (decoded && decoded->empty()) return;
    if (decoded) decoded_size_ += decoded->size();
    if (decoded && decoded_size_ <= kMaxBufferedBodySize) {
      as_decoded_->scan(*decoded, found_);
    } else {
      found_.signs.is_unreadable = true;
      as_decoded_.reset();
    }
  }
}

bool ContentScanner::report(net::RequestFacts& facts) const {
  // A PUT may store any document, and only a registry acts on what is in it.
  const net::ContentSigns signs{
      .has_mutation = query_has_mutation_ || (is_post_ && found_.signs.has_mutation),
      .publishes_package =
          found_.signs.publishes_package && (is_put_ || (as_sent_ && as_sent_->multipart)),
      .is_unreadable = found_.signs.is_unreadable};
  bool is_new = std::exchange(facts.signs, signs) != signs;
  for (const std::string& method : found_.methods) {
    if (!is_post_ || contains(facts.method_overrides, method)) continue;
    facts.method_overrides.push_back(method);
    is_new = true;
  }
  return is_new;
}

}  // namespace redoubt::gateway
