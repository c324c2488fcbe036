#pragma once

#include <functional>
#include <memory>

#include "base/file.h"

namespace redoubt::gateway {

// Cuts a reply into the JSON documents that it carries, as its bytes come.
class Splitter {
 public:
  static constexpr size_t kMaxDocumentSize = 16 * kMiB;
  // It is given nothing in place of a document that is too large.
  using Sink = std::function<void(std::optional<std::string_view>)>;

  // For server-sent events, one object, or an array of objects. The first bytes tell which.
  static std::unique_ptr<Splitter> for_body(Sink sink);
  // For the frames that a WebSocket server sends.
  static std::unique_ptr<Splitter> for_websocket(Sink sink);

  explicit Splitter(Sink sink) : sink_(std::move(sink)) {}
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;
  virtual ~Splitter() = default;

  virtual void take(std::string_view bytes) = 0;
  // At the end of the reply: passes on what there is of a last document.
  void end_document();
  size_t buffered() const { return document_.capacity(); }

 protected:
  void add(std::string_view part);

 private:
  Sink sink_;
  std::string document_;
  bool is_too_large_ = false;
};

}  // namespace redoubt::gateway
