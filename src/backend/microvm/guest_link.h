#pragma once

#include "backend/microvm/guest_reports.h"
#include "backend/microvm/wire/link.h"
#include "base/directory.h"

namespace redoubt::backend {

// The supervisor's conversation with a guest, by way of the relay. It never waits for either.
class GuestLink final : public JobHost {
 public:
  // `root` is that of the relay's container, whose terminals the commands' streams end in.
  GuestLink(Fd socket, const Directory& root)
      : link_(std::move(socket), Link::Kind::kBytesOnly), root_(root) {}

  // Messages are queued until this is called. None is received after a failure, or after `hang_up`.
  void listen(EventLoop& loop, std::function<void(const Error&)> on_failure);
  void hang_up();
  GuestReports& reports() { return reports_; }

  template <typename Message, typename... Descriptor>
  void send(const Message& message, Descriptor... descriptor) {
    link_.send(message, std::move(descriptor)...);
    arm();
  }
  Result<StreamEnds> offer_streams(uint64_t job, StreamPlan plan);

  void watch_jobs(JobEvents events) override { reports_.watch_jobs(std::move(events)); }
  Result<StreamEnds> start_job(const init_protocol::StartJob& job,
                               const StreamPlan& streams) override;
  void steer_job(const init_protocol::SteerJob& order) override { send(order); }
  uint64_t memory_kills() const override { return reports_.memory_kills(); }
  // The guest kernel's OOM killer does that.
  bool kill_largest_process() override { return false; }

 private:
  void arm();
  Result<> receive();

  Link link_;
  const Directory& root_;
  GuestReports reports_;
  EventLoop* loop_ = nullptr;
  std::function<void(const Error&)> on_failure_;
};

}  // namespace redoubt::backend
