#pragma once

#include <memory>

#include "base/result.h"

namespace redoubt::net {

// Undoes a Content-Encoding as its bytes come, a bounded piece at a time.
class ContentDecoder {
 public:
  // The largest window of brotli's or zstd's, with its tables.
  static constexpr size_t kMaxMemory = size_t{20} << 20;

  // For gzip, deflate, br and zstd. Null where the list of codings has none but "identity".
  static Result<std::unique_ptr<ContentDecoder>> create(Strings codings);

  ContentDecoder() = default;
  ContentDecoder(const ContentDecoder&) = delete;
  ContentDecoder& operator=(const ContentDecoder&) = delete;
  virtual ~ContentDecoder() = default;

  // Takes what it uses from `input`. The piece is valid until the next call, and is empty once all
  // of the input has been decoded.
  Result<std::string_view> decode(std::string_view& input);
  // At the end of the body: fails where that is cut short.
  Result<> finish() const;

 protected:
  struct Step {
    size_t used = 0;
    size_t made = 0;
    bool is_at_end = false;
  };
  // Nothing where the data is damaged.
  virtual std::optional<Step> step(std::string_view input, char* output, size_t room) = 0;

 private:
  std::string piece_ = std::string(size_t{1} << 16, '\0');
  bool is_at_end_ = true;
};

}  // namespace redoubt::net
