#include "gateway/upstream/pool.h"

#include "base/clock.h"
#include "gateway/http/http1_stream.h"

namespace redoubt::gateway {
namespace {

// A base, so that the connection outlives the stream on it.
struct OwnedConnection {
  std::unique_ptr<Connection> owned;
};

// After this, a request stops waiting for another's connection and makes its own.
constexpr int64_t kSharingTimeoutMs = 1000;
constexpr int64_t kHandshakeTimeoutMs = 30'000;

}  // namespace

class ServerPool::PooledStream : OwnedConnection, public Http1Stream {
 public:
  PooledStream(ServerPool& pool, Place place, std::unique_ptr<Connection> connection)
      : OwnedConnection{std::move(connection)},
        Http1Stream(*owned, Peer::kServer),
        pool_(pool),
        place_(std::move(place)) {}
  ~PooledStream() override {
    if (can_go_on()) pool_.keep(std::move(place_), std::move(owned));
  }

 private:
  ServerPool& pool_;
  Place place_;
};

void ServerPool::keep(Place place, std::unique_ptr<Connection> connection) {
  connection->socket().expire_after(-1);
  idle_.push_front({std::move(place), std::move(connection), steady_clock_ms()});
  if (idle_.size() > kMaxIdleServerConnections) idle_.pop_back();
}

std::unique_ptr<HttpStream> ServerPool::reuse(const Place& place) {
  for (auto [at, end] = multiplexed_.equal_range(place); at != end; ++at) {
    if (at->second->has_room()) return at->second->open_stream();
  }
  for (auto at = idle_.begin(); at != idle_.end();) {
    if (at->place != place) {
      ++at;
      continue;
    }
    Idle idle = std::move(*at);
    at = idle_.erase(at);
    if (idle.connection->is_quiet())
      return std::make_unique<PooledStream>(*this, std::move(idle.place),
                                            std::move(idle.connection));
  }
  return nullptr;
}

Task<Result<ServerPool::Lease>> ServerPool::connect(const Place& place) {
  net::OpenSsl<SSL> tls;
  if (place.destination.over_tls) {
    auto session = verifier_.expect(place.destination.host, place.version != Version::kHttp1);
    CO_CHECK(session);
    tls = std::move(*session);
    certificate_requests_.watch(tls.get(), place.destination.host, place.destination.port);
  }
  Connected server = co_await supervisor_.connect(place.route);
  CO_CHECK(server);
  track(place.destination.host, **server);
  if (tls) {
    (*server)->socket().expire_after(kHandshakeTimeoutMs);
    Result<> secured = co_await (*server)->start_tls(std::move(tls));
    CO_CHECK(secured);
    (*server)->socket().expire_after(-1);
  }
  Lease lease;
  if (place.version == Version::kHttp2 || (*server)->has_agreed_on_http2()) {
    const auto shared =
        std::make_shared<Http2Connection>(scheduler_, std::move(*server), window_budget_, nullptr);
    lease.stream = shared->open_stream();
    // Past the limit it serves this request alone, and then idles out.
    if (multiplexed_.size() < kMaxIdleServerConnections) multiplexed_.emplace(place, shared);
    scheduler_.start(Http2Connection::run(shared));
  } else {
    lease.stream = std::make_unique<PooledStream>(*this, place, std::move(*server));
  }
  co_return lease;
}

Task<Result<ServerPool::Lease>> ServerPool::open_stream(const Place& place) {
  Lease lease{.stream = reuse(place), .is_reused = true};
  if (!lease.stream && waiting_.contains(place)) {
    Event connected(scheduler_);
    waiting_[place].push_back(&connected);
    co_await connected.wait(kSharingTimeoutMs);
    if (waiting_.contains(place)) std::erase(waiting_[place], &connected);
    lease.stream = reuse(place);
    if (!lease.stream) co_return co_await connect(place);
  }
  if (lease.stream) co_return lease;

  const bool may_be_shared = place.version == Version::kHttp2 ||
                             (place.version == Version::kBest && place.destination.over_tls);
  if (may_be_shared) waiting_[place];
  Result<Lease> made = co_await connect(place);
  if (const auto waiters = waiting_.extract(place)) {
    for (Event* waiter : waiters.mapped()) waiter->set();
  }
  co_return made;
}

void ServerPool::track(const net::HostName& host, Connection& connection) {
  if (tracked_.size() == tracked_.capacity())
    std::erase_if(tracked_, [](const auto& entry) { return entry.second.expired(); });
  tracked_.emplace_back(host.str(), connection.handle());
}

void ServerPool::abort(const Strings& hosts) {
  for (const auto& [host, handle] : tracked_) {
    if (const auto connection = handle.lock(); connection && contains(hosts, host))
      (*connection)->abort();
  }
  idle_.clear();
  std::erase_if(multiplexed_, [&](const auto& entry) {
    return entry.second->abort_if_idle() || contains(hosts, entry.first.destination.host.str());
  });
}

Task<> ServerPool::sweep() {
  while (true) {
    co_await scheduler_.sleep(kIdleServerTimeoutMs / 4);
    const int64_t oldest = steady_clock_ms() - kIdleServerTimeoutMs;
    std::erase_if(idle_, [&](const Idle& idle) { return idle.since_ms < oldest; });
    std::erase_if(multiplexed_, [](const auto& entry) { return !entry.second->is_open(); });
  }
}

}  // namespace redoubt::gateway
