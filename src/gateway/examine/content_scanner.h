#pragma once

#include "gateway/examine/content_formats.h"
#include "net/content_decoder.h"
#include "net/http_message.h"

namespace redoubt::gateway {

// Finds what a request's query and body show of its effect, at any host: a method override, a
// GraphQL mutation, or a package that is being published. It needs no more of the body than one
// piece at a time, so an upload of any size still streams.
class ContentScanner {
 public:
  explicit ContentScanner(const net::MessageHead& request);

  // Whether its type is one in which clients send such things, so that the start of the body is
  // worth waiting for before the request is judged.
  bool expects_findings() const { return expects_findings_; }
  void scan(std::string_view piece);
  // Returns whether that added to the facts.
  bool report(net::RequestFacts& facts) const;

 private:
  // A server may not heed the declared type, so JSON is always looked for.
  struct Formats {
    JsonScanner json{JsonScanner::Doubts::kNone};
    std::optional<FormScanner> form;
    std::optional<MultipartScanner> multipart;
    std::optional<MutationFinder> graphql;
    void scan(std::string_view piece, ContentFindings& found);
  };
  void scan_decoded(std::string_view piece);

  bool is_post_;
  bool is_put_;
  bool expects_findings_ = false;
  bool query_has_mutation_ = false;
  // A server may not heed the coding either.
  std::optional<Formats> as_sent_;
  std::optional<Formats> as_decoded_;
  std::unique_ptr<net::ContentDecoder> decoder_;
  size_t decoded_size_ = 0;
  ContentFindings found_;
};

}  // namespace redoubt::gateway
