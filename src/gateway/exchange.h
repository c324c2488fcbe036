#pragma once

#include "gateway/broker/reply_filter.h"
#include "gateway/flow_meter.h"
#include "gateway/http/stream.h"

namespace redoubt::gateway {

class ModelObserver;
class RequestWatch;

// A request as it is to be sent.
struct Outgoing {
  const net::MessageHead& head;
  std::string_view buffered_body;  // what has been read of its body already
  const ReplyRules& reply_rules;
  ModelObserver& observer;
  RequestWatch& watch;
};

// One allowed request and its reply, streamed both ways at once.
class Exchange {
 public:
  Exchange(Scheduler& scheduler, HttpStream& client, HttpStream& server, const Outgoing& request,
           FlowMeter& meter)
      : scheduler_(scheduler),
        client_(client),
        server_(server),
        request_(request),
        meter_(meter),
        upload_ended_(scheduler),
        download_ended_(scheduler),
        filter_(request.reply_rules) {}

  // The error's kind is kMalformed where the client is at fault, and kDenied where the policy
  // refuses.
  Task<Result<>> run();

  // After a failure: whether it is too late for an answer of our own,
  bool has_answered() const { return has_answered_; }
  // and whether all of the request can still be had.
  bool can_be_repeated() const { return !has_streamed_ && !has_answered_ && !client_error_; }

 private:
  void begin_attending();
  Task<> attend_to_client();
  Task<Result<>> upload();
  Task<bool> outwait_silence();
  Failure blame_client(Error error);

  Task<Result<>> download();
  Task<Result<>> relay_body();
  Task<Result<>> relay_piece(std::string_view piece);
  Task<Result<>> send_gathered();
  Task<Result<>> switch_protocols(net::MessageHead head);

  Scheduler& scheduler_;
  HttpStream& client_;
  HttpStream& server_;
  const Outgoing& request_;
  FlowMeter& meter_;

  Event upload_ended_;
  Event download_ended_;
  bool is_attending_ = false;
  bool is_over_ = false;
  bool has_streamed_ = false;
  std::optional<Error> client_error_;

  bool has_answered_ = false;
  bool is_writing_reply_ = false;
  ReplyFilter filter_;
};

}  // namespace redoubt::gateway
