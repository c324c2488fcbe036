#pragma once

#include "gateway/observe/reply_reader.h"
#include "gateway/parts.h"
#include "gateway/spend/token_reservation.h"

namespace redoubt::gateway {

// Records what a model's reply has in it, and settles the call's tokens. For any other request it
// does nothing, nor for a read of the web, where any page could pass for a model's reply.
//
// A piece is shown here before the client gets it, so that a tool call is in the spool before
// anything that follows from it.
class ModelObserver {
 public:
  ModelObserver(GatewayParts& parts, const gateway_protocol::FlowEnded& request,
                const net::MessageHead& head, const Verdict& verdict, TokenReservation& tokens);
  ModelObserver(const ModelObserver&) = delete;
  ModelObserver& operator=(const ModelObserver&) = delete;
  ~ModelObserver() { finish(); }

  // Before the gateway exits: the calls that are under way are cut off.
  static void finish_all(GatewayParts& parts);

  bool is_watching() const { return is_watching_; }
  // From now on the server may charge for the call.
  void note_sent() { is_sent_ = true; }
  // These as the client will get them.
  void see_head(const net::MessageHead& reply);
  Task<> see(std::string_view piece);
  Task<> see_last(std::string_view piece);

 private:
  void finish();
  uint64_t charge_unreported(const ReportedUsage& reported);
  void record(std::vector<gateway_protocol::ModelEvent> events);

  GatewayParts& parts_;
  const gateway_protocol::FlowEnded& request_;
  TokenReservation& tokens_;
  bool is_watching_;
  bool is_sent_ = false;
  bool is_whole_ = false;
  int status_ = 0;
  std::optional<ReplyReader> reader_;
};

}  // namespace redoubt::gateway
