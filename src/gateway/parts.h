#pragma once

#include <set>

#include "gateway/authorize/authorizer.h"
#include "gateway/broker/placeholders.h"
#include "gateway/broker/scrubber.h"
#include "gateway/mcp_sessions.h"
#include "gateway/spend/token_ledger.h"
#include "gateway/upstream/pool.h"
#include "net/tls/authority.h"

namespace redoubt::gateway {

class ModelObserver;

// What all of a gateway's connections share.
struct GatewayParts {
  Scheduler& scheduler;
  SupervisorLink& supervisor;
  SpoolWriter& spool;
  Authorizer& authorizer;
  net::CertificateAuthority& authority;
  ServerPool& servers;
  const Placeholders& placeholders;
  TokenLedger* tokens = nullptr;  // where the run has a cap
  std::set<ModelObserver*> unfinished_observers{};
  ScrubberCache scrubbers{};
  McpSessions mcp_sessions{};
  Budget requests{kMaxRequests};
  Budget buffered_bodies{kMaxBufferedBodiesSize};
  Budget read_replies{kMaxReadRepliesSize};
  Budget link_decoders{kMaxLinkDecodersSize};
};

}  // namespace redoubt::gateway
