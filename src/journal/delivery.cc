#include "journal/delivery.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/process.h"
#include "base/report.h"
#include "ipc/channel.h"
#include "journal/outbox.h"
#include "policy/load.h"
#include "policy/policy_file.h"

namespace redoubt::journal {
namespace {

constexpr int kLastRecordsWaitMs = 3000;

}  // namespace

Result<std::optional<policy::Collector>> read_collector() {
  const Environment variables = current_environment();
  const auto ceiling = TRY(policy::read_ceiling(
      policy::kCeilingPath, {.home = variable(variables, "HOME"), .variables = variables}));
  return ceiling ? ceiling->collector : std::nullopt;
}

Result<Delivery> Delivery::begin(const Directory& state, const std::string& id,
                                 const policy::Collector& collector) {
  TRY(Outbox(state).enrol(id));
  FdPair ends = TRY(make_socket_pair());
  TRY(spawn(
      {.path = "/proc/self/exe",
       .arguments = {"redoubt", kExporterRole},
       .descriptors = {-1, -1, -1, ends.second.get(), state.fd()},
       .prepare = [] { return check(prctl(PR_SET_PDEATHSIG, 0), "cannot start the exporter"); }}));
  TRY(write_all(ends.first.get(), ipc::encode(ExportJob{state.path(), id, collector})));
  Delivery delivery;
  delivery.lifeline_ = std::move(ends.first);
  return delivery;
}

Result<Delivery> Delivery::resume(const Directory& state, const std::string& id) {
  const auto collector = Outbox(state).has(id) ? TRY(read_collector()) : std::nullopt;
  return collector ? begin(state, id, *collector) : Delivery();
}

Delivery::~Delivery() {
  if (!lifeline_) return;
  shutdown(lifeline_.get(), SHUT_WR);
  if (!wait_for(lifeline_.get(), POLLIN, kLastRecordsWaitMs)) {
    say({.message = "the collector is slow, so its last records are sent in the background",
         .fix = "to wait for them: redoubt log --send"});
    return;
  }
  const auto frame = ipc::Channel(std::move(lifeline_)).receive_frame();
  if (const auto failed = frame.and_then(ipc::decode<ipc::Failed>)) say(failed->error());
}

}  // namespace redoubt::journal
