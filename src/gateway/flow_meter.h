#pragma once

#include "gateway/authorize/authorizer.h"
#include "gateway/io/splice.h"

namespace redoubt::gateway {

// An allowed request or tunnel, while it lasts. It counts the bytes, keeps to any max_upload, and
// records how it ended.
class FlowMeter {
 public:
  FlowMeter(Authorizer& authorizer, const Verdict& verdict)
      : authorizer_(authorizer), open_(authorizer.open_flow(verdict.id)) {}
  FlowMeter(const FlowMeter&) = delete;
  FlowMeter& operator=(const FlowMeter&) = delete;
  ~FlowMeter() { authorizer_.close(open_.outcome.id); }

  gateway_protocol::FlowEnded& tally() { return open_.outcome; }

  // Fails with kDenied once the user has revoked it.
  Result<> check_not_revoked() const;
  // See Authorizer::charge.
  Result<> charge(size_t bytes) { return authorizer_.charge(open_, bytes); }
  // See Authorizer::judge_again.
  Result<> judge_again(const net::RequestFacts& found) {
    return authorizer_.judge_again(open_, found);
  }

  // For a tunnel or a WebSocket: what charges and counts the bytes on their way out,
  class Outward : public Passage {
   public:
    explicit Outward(FlowMeter& meter) : meter_(meter) {}
    Task<Result<std::string_view>> pass(std::string_view bytes) override;

   private:
    FlowMeter& meter_;
  };

  // and what counts those that come in, and shows them to a filter, if there is one.
  class Inward : public Passage {
   public:
    using Filter = std::function<Result<std::string>(std::string_view)>;
    explicit Inward(FlowMeter& meter, Filter filter = nullptr)
        : meter_(meter), filter_(std::move(filter)) {}
    Task<Result<std::string_view>> pass(std::string_view bytes) override;

   private:
    FlowMeter& meter_;
    Filter filter_;
    Result<std::string> filtered_;
  };

 private:
  Authorizer& authorizer_;
  Authorizer::OpenFlow& open_;
};

}  // namespace redoubt::gateway
