#pragma once

#include "confine/id_map.h"
#include "ipc/message.h"
#include "net/address_pool.h"

// The messages on a microVM's one channel, between the relay on the host and the pump in the guest.
// Each of those two has a local partner as well: the supervisor and the guest agent.
//
//   supervisor ◄─► relay ◄─── virtio-serial ───► pump ◄─► guest agent
namespace redoubt::wire_protocol {

// Frames of a lower type are forwarded from one partner to the other without being parsed.
constexpr uint8_t kFirstWireType = 128;
inline bool is_between_partners(const ipc::Frame& frame) {
  return frame.type < kFirstWireType || frame.type == ipc::Failed::kType;
}

// A stream's number tells who began it, so that the two sides never choose the same.
enum class Origin : uint8_t { kSupervisor, kGuest, kPublisher };
constexpr uint64_t stream_number(Origin origin, uint64_t count) {
  return (count * 4) + static_cast<uint64_t>(origin);
}
constexpr Origin origin_of(uint64_t stream) {
  return static_cast<Origin>(stream % 4);
}

// The flow-control window of each stream, and how many connections there may be.
constexpr uint64_t kWindow = uint64_t{256} << 10;
constexpr size_t kMaxConnections = 1024;

// Begins a stream, and grants a window for it. A command's stream has no address.
struct Open {
  static constexpr uint8_t kType = 128;
  uint64_t stream = 0;
  uint32_t address = 0;
  uint16_t port = 0;
  static void fields(auto& self, auto& visit) { visit(self.stream, self.address, self.port); }
};

struct Data {
  static constexpr uint8_t kType = 129;
  uint64_t stream = 0;
  std::string bytes;
  static void fields(auto& self, auto& visit) { visit(self.stream, self.bytes); }
};

// This many more bytes may be sent.
struct Credit {
  static constexpr uint8_t kType = 130;
  uint64_t stream = 0;
  uint64_t bytes = 0;
  static void fields(auto& self, auto& visit) { visit(self.stream, self.bytes); }
};

// Nothing more will be sent.
struct End {
  static constexpr uint8_t kType = 131;
  uint64_t stream = 0;
  bool is_reset = false;
  static void fields(auto& self, auto& visit) { visit(self.stream, self.is_reset); }
};

// Nothing more is wanted.
struct Stop {
  static constexpr uint8_t kType = 132;
  uint64_t stream = 0;
  static void fields(auto& self, auto& visit) { visit(self.stream); }
};

// A barrier: it goes from the guest agent to the supervisor behind all the data that the stream had
// buffered.
struct Mark {
  static constexpr uint8_t kType = 138;
  uint64_t stream = 0;
  static void fields(auto& self, auto& visit) { visit(self.stream); }
};

struct Resize {
  static constexpr uint8_t kType = 133;
  uint64_t stream = 0;
  uint16_t rows = 0;
  uint16_t columns = 0;
  static void fields(auto& self, auto& visit) { visit(self.stream, self.rows, self.columns); }
};

// A DNS query or its answer.
struct Datagram {
  static constexpr uint8_t kType = 134;
  std::string bytes;
  static void fields(auto& self, auto& visit) { visit(self.bytes); }
};

// The sandbox has tried an address that it did not get from its DNS.
struct Stray {
  static constexpr uint8_t kType = 135;
  std::string address;
  uint16_t port = 0;
  bool is_udp = false;
  static void fields(auto& self, auto& visit) { visit(self.address, self.port, self.is_udp); }
};

// The ways in which the guest has the sandbox's files.
enum class View : uint8_t {
  kFixed,     // all of them; it takes no changes, and so is cached long
  kChanging,  // all of them
  kLayer,     // the upper layer over an image, which the guest has as a disk
};
// Where the relay has that layer.
constexpr const char* kLayerPath = "/dev/shm/.redoubt-layer";
constexpr size_t kMaxFileTransfer = size_t{256} << 10;
// How long the guest may cache entries and attributes in the changing view.
constexpr int64_t kChangingViewMs = 1000;

// A request or a reply of the FUSE protocol.
struct FileMessage {
  static constexpr uint8_t kType = 136;
  View view = View::kFixed;
  std::string bytes;
  static void fields(auto& self, auto& visit) { visit(self.view, self.bytes); }
};

// The host's time. The guest sends one when it is up, to ask for the first.
struct Clock {
  static constexpr uint8_t kType = 137;
  int64_t wall_ns = 0;
  static void fields(auto& self, auto& visit) { visit(self.wall_ns); }
};

// The rest stay on one side, between a partner and its end of the channel.

enum class StreamKind : uint8_t { kSource, kSink, kTerminal, kConnection };

// Comes with the descriptor of one of a command's streams.
struct Attach {
  static constexpr uint8_t kType = 192;
  uint64_t stream = 0;
  StreamKind kind = StreamKind::kSource;
  static void fields(auto& self, auto& visit) { visit(self.stream, self.kind); }
};

// The relay's first message. The channel comes with it.
struct Begin {
  static constexpr uint8_t kType = 194;
  std::vector<uint16_t> routed_ports;
  std::vector<uint16_t> published_ports;
  net::AddressPool address_pool;
  std::optional<confine::IdMap> guest_ids;  // with --root
  static void fields(auto& self, auto& visit) {
    visit(self.routed_ports, self.published_ports, self.address_pool, self.guest_ids);
  }
};

// Comes with one descriptor of the sandbox's network, for the pump to serve.
struct Serve {
  static constexpr uint8_t kType = 195;
  enum class What : uint8_t { kNamespace, kDns, kListener, kStrayWatcher };
  What what = What::kNamespace;
  static void fields(auto& self, auto& visit) { visit(self.what); }
};

// Adds to Begin's published ports.
struct Expose {
  static constexpr uint8_t kType = 196;
  uint16_t port = 0;
  static void fields(auto& self, auto& visit) { visit(self.port); }
};

}  // namespace redoubt::wire_protocol
