#pragma once

#include "gateway/authorize/authorizer.h"
#include "gateway/broker/placeholders.h"
#include "gateway/broker/scrubber.h"
#include "gateway/upstream/pool.h"
#include "net/tls/authority.h"

namespace redoubt::gateway {

// What all of a gateway's connections share.
struct GatewayParts {
  Scheduler& scheduler;
  SupervisorLink& supervisor;
  SpoolWriter& spool;
  Authorizer& authorizer;
  net::CertificateAuthority& authority;
  ServerPool& servers;
  const Placeholders& placeholders;
  ScrubberCache scrubbers{};
  Budget requests{kMaxRequests};
  Budget buffered_bodies{kMaxBufferedBodiesSize};
  Budget read_replies{kMaxReadRepliesSize};
};

}  // namespace redoubt::gateway
