#pragma once

#include "gateway/observe/reply_reader.h"
#include "gateway/parts.h"

namespace redoubt::gateway {

// Records what a model's reply has in it. For any other request it does nothing.
//
// A piece is shown here before the client gets it, so that a tool call is in the spool before
// anything that follows from it.
class ModelObserver {
 public:
  ModelObserver(GatewayParts& parts, const gateway_protocol::FlowEnded& request,
                const net::MessageHead& head);
  ModelObserver(const ModelObserver&) = delete;
  ModelObserver& operator=(const ModelObserver&) = delete;
  ~ModelObserver() { finish(); }

  bool is_watching() const { return is_watching_; }
  // These as the client will get them.
  void see_head(const net::MessageHead& reply);
  Task<> see(std::string_view piece);
  Task<> see_last(std::string_view piece);

 private:
  void finish();
  void record_events();

  GatewayParts& parts_;
  const gateway_protocol::FlowEnded& request_;
  bool is_watching_;
  std::optional<ReplyReader> reader_;
};

}  // namespace redoubt::gateway
