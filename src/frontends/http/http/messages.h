#pragma once

#include "base/file.h"
#include "ipc/message.h"
#include "net/http_message.h"

// The messages between the server and its HTTP worker.
//
// Each request has a channel of its own, so a socket's buffer gives back-pressure in each direction
// and a slow request delays no other. The worker shuts its side down for writing when the client
// has gone. The server closes the channel when the route returns.
namespace redoubt::http {

constexpr const char* kHttpWorkerRole = "--internal-http";

constexpr size_t kMostHeaders = 256;
constexpr size_t kPieceSize = 32 * kKiB;
// On a request's channel. It has room for a head of the largest size.
constexpr size_t kLargestMessage = 128 * kKiB;

// On the worker's own channel.

// The worker answers with WorkerReady once it is confined.
struct WorkerSetup {
  static constexpr uint8_t kType = 1;
  struct PemFile {
    std::string path;  // for messages
    std::string text;
    static void fields(auto& self, auto& visit) { visit(self.path, self.text); }
  };
  uint64_t most_connections = 0;
  PemFile certificate;
  PemFile key;  // without a path, there is no TLS
  static void fields(auto& self, auto& visit) {
    visit(self.most_connections, self.certificate, self.key);
  }
};

template <uint8_t kNumber>
struct EmptyMessage {
  static constexpr uint8_t kType = kNumber;
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

using WorkerReady = EmptyMessage<2>;
// The worker waits for it, so that no WantChannel is read along with WorkerReady and overlooked.
using StartAccepting = EmptyMessage<3>;

// The worker asks for one at a time, since it can open no socket itself.
struct WantChannel {
  static constexpr uint8_t kType = 4;
  uint64_t open_connections = 0;
  static void fields(auto& self, auto& visit) { visit(self.open_connections); }
};

// It comes with the descriptor, or with none if the server has no room for another request.
using NewChannel = EmptyMessage<5>;

// On a request's channel, from the worker.

struct HeaderField {
  std::string name;
  std::string value;
  static void fields(auto& self, auto& visit) { visit(self.name, self.value); }
};

struct RequestHead {
  static constexpr uint8_t kType = 10;
  std::string method;
  std::string target;
  std::vector<HeaderField> headers;
  net::Framing framing = net::Framing::kNoBody;
  uint64_t length = 0;
  bool wants_websocket = false;
  static void fields(auto& self, auto& visit) {
    visit(self.method, self.target, self.headers, self.framing, self.length, self.wants_websocket);
  }
};

// After SendBody, the body comes as these and a BodyEnd, or else breaks off with an ipc::Failed.
struct BodyPiece {
  static constexpr uint8_t kType = 11;
  std::string bytes;
  static void fields(auto& self, auto& visit) { visit(self.bytes); }
};

using BodyEnd = EmptyMessage<12>;

// On a request's channel, from the server.

// The connection is not to be evicted until this request has ended.
using Authenticated = EmptyMessage<20>;
using SendBody = EmptyMessage<21>;

struct ReplyHead {
  static constexpr uint8_t kType = 22;
  int status = 0;
  std::vector<HeaderField> headers;
  net::Framing framing = net::Framing::kNoBody;
  uint64_t length = 0;
  static void fields(auto& self, auto& visit) {
    visit(self.status, self.headers, self.framing, self.length);
  }
};

// In place of a ReplyHead.
using AcceptWebSocket = EmptyMessage<23>;

struct ReplyPiece {
  static constexpr uint8_t kType = 24;
  std::string bytes;
  bool ends_message = false;  // of a WebSocket
  static void fields(auto& self, auto& visit) { visit(self.bytes, self.ends_message); }
};

// Without it, the client is shown that the reply was cut short.
using ReplyEnd = EmptyMessage<25>;

}  // namespace redoubt::http
