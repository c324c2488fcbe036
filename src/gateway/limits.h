#pragma once

#include <cstdint>

#include "base/file.h"
#include "ipc/gateway_roles.h"

// All that one sandbox can make its gateway store. docs/reference/gateway.md has the same figures.
namespace redoubt::gateway {

using gateway_protocol::kMaxConnections;
using gateway_protocol::kMaxRequests;
constexpr size_t kMaxStreamsPerConnection = 128;
constexpr int kMaxInterimReplies = 32;
constexpr size_t kMaxIdleServerConnections = 256;
constexpr size_t kMaxMcpSessions = 1024;

// For bodies that have to be read before they are judged or signed.
constexpr size_t kMaxBufferedBodySize = 64 * kMiB;
constexpr size_t kMaxBufferedBodiesSize = 256 * kMiB;
// Of one that a person is asked about, this much is read, for this long, before the question.
constexpr size_t kMaxPreviewedBodySize = 16 * kMiB;
constexpr int64_t kPreviewTimeoutMs = 2000;
// Of one that may override its method or the like, this much is read before it is judged.
constexpr size_t kMaxScannedStartSize = 256 * kKiB;
constexpr int64_t kScanTimeoutMs = 250;
constexpr size_t kMaxReadRepliesSize = 256 * kMiB;   // of the parts of models' replies
constexpr size_t kMaxLinkDecodersSize = 256 * kMiB;  // for the links of compressed pages
// Should any of the above be wrong, the gateway fails here and the host does not.
constexpr size_t kMaxMemory = 2048 * kMiB;

constexpr int64_t kGreetingTimeoutMs = 10'000;  // for a client's first byte, and for its handshake
// For a silent HTTP/2 server, once its HTTP/1 client may have left.
constexpr int64_t kHalfClosedTimeoutMs = 10'000;
constexpr int64_t kIdleClientTimeoutMs = 600'000;
constexpr int64_t kIdleServerTimeoutMs = 60'000;

// Each refusal is a record, so a flood of them is slowed down. A long URL counts as several.
constexpr size_t kRecordBytesPerRefusal = 4 * kKiB;
constexpr int64_t kRefusalsAtFullSpeed = 2000;
constexpr int64_t kRefusalIntervalMs = 10;

}  // namespace redoubt::gateway
