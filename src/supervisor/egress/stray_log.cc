#include "supervisor/egress/stray_log.h"

#include "backend/container/stray_packets.h"
#include "net/sandbox_network.h"
#include "policy/policy.h"

namespace redoubt::supervisor {
namespace {

constexpr size_t kMaxPlaces = 1024;
constexpr int kPacketsPerTurn = 512;

}  // namespace

StrayLog::StrayLog(EventLoop& loop, std::vector<Fd> watchers, Record record)
    : loop_(loop), watchers_(std::move(watchers)), record_(std::move(record)) {
  for (const Fd& watcher : watchers_) loop_.watch(watcher.get(), [this] { drain(); });
}

void StrayLog::drain() {
  for (const Fd& watcher : watchers_) {
    for (int count = 0; count < kPacketsPerTurn && seen_.size() < kMaxPlaces; ++count) {
      const auto packet = backend::read_stray_packet(watcher.get());
      if (!packet) break;
      const policy::Endpoint place{packet->address.str(), packet->port};
      const std::string name = packet->is_ping()
                                   ? place.host + " (ping, answered by the sandbox itself)"
                                   : concat(place.str(), packet->is_udp ? " (UDP)" : "");
      if (!seen_.insert(name).second) continue;
      const std::string_view more =
          seen_.size() == kMaxPlaces ? "; no more of these are recorded" : "";
      record_({.host = place.host,
               .port = place.port,
               .reason = concat(name, ": ", net::kBareAddressReason, more)});
    }
  }
  if (seen_.size() < kMaxPlaces) return;
  for (const Fd& watcher : std::exchange(watchers_, {})) loop_.forget(watcher.get());
}

}  // namespace redoubt::supervisor
