#include "backend/microvm/guest_link.h"

#include "backend/container/streams.h"

namespace redoubt::backend {

using namespace guest_agent_protocol;
using wire_protocol::StreamKind;

void GuestLink::listen(EventLoop& loop, std::function<void(const Error&)> on_failure) {
  loop_ = &loop;
  on_failure_ = std::move(on_failure);
  arm();
}

void GuestLink::hang_up() {
  if (loop_ != nullptr) link_.disarm(*std::exchange(loop_, nullptr));
}

void GuestLink::arm() {
  if (loop_ == nullptr) return;
  link_.flush();
  link_.arm(*loop_, true, [this] {
    if (const auto received = receive(); !received) {
      hang_up();
      on_failure_(received.error());
    }
    arm();
  });
}

Result<> GuestLink::receive() {
  while (loop_ != nullptr) {
    const auto frame = TRY(link_.next());
    if (!frame) break;
    TRY(reports_.take(*frame));
  }
  return {};
}

// The relay gets what a command in a container would. The terminal only carries bytes, since the
// guest's own does the editing, the echo and the signals.
Result<StreamEnds> GuestLink::offer_streams(uint64_t job, StreamPlan plan) {
  cfmakeraw(&plan.settings);
  Streams made = TRY(make_streams(plan, root_));
  std::set<uint64_t> outputs;
  for (const Fd* end : made.outer.called_for(plan)) {
    const Slot slot = slot_of(made.outer, end);
    const uint64_t stream = stream_of(job, slot);
    if (slot == Slot::kTerminal) {
      send(wire_protocol::Attach{stream, StreamKind::kTerminal}, std::move(made.inner.back()));
    } else {
      send(wire_protocol::Attach{stream,
                                 slot == Slot::kInput ? StreamKind::kSource : StreamKind::kSink},
           std::move(made.inner.at(static_cast<size_t>(slot) - 1)));
    }
    if (slot != Slot::kInput) outputs.insert(stream);
  }
  reports_.expect(job, std::move(outputs));
  return std::move(made.outer);
}

Result<StreamEnds> GuestLink::start_job(const init_protocol::StartJob& job,
                                        const StreamPlan& streams) {
  StreamEnds ends = TRY(offer_streams(job.job, streams));
  send(BeginJob{job, PackedStreams::from(streams)});
  return ends;
}

}  // namespace redoubt::backend
