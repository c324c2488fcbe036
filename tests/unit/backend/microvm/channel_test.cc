#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>
#include <thread>

#include <gtest/gtest.h>

#include "backend/microvm/guest_reports.h"
#include "net/sandbox_network.h"
#include "support/guest_side.h"
#include "support/temporary_directory.h"

namespace redoubt::backend {
namespace {

using namespace wire_protocol;

constexpr uint16_t kRoutedPort = 5432;
constexpr uint64_t kFirst = stream_number(Origin::kGuest, 1);

// A relay whose connections are socket pairs that nobody reads.
struct Conversation {
  Strings dialled;
  std::vector<Fd> servers;
  std::string failure;  // empty where it ended with the channel

  explicit Conversation(const std::string& from_guest) {
    const TemporaryDirectory top;
    FdPair wire = make_socket_pair().value();
    FdPair partner = make_socket_pair().value();
    const auto connect = [this](const net::IpAddress& address, uint16_t port, int) -> Result<Fd> {
      dialled.push_back(concat(address.str(), ":", port));
      FdPair ends = TRY(make_socket_pair());
      const int least = 1;
      setsockopt(ends.first.get(), SOL_SOCKET, SO_SNDBUF, &least, sizeof least);
      servers.push_back(std::move(ends.second));
      return std::move(ends.first);
    };
    // It outlives the relay, whose end is what stops a guest that still has more to say.
    const std::jthread guest(
        [&] { ignore_failure(ipc::Channel(std::move(wire.second)).send_bytes(from_guest, {})); });
    Relay relay(std::move(wire.first), Link(std::move(partner.first), Link::Kind::kBytesOnly),
                open_views(top).value(), {kRoutedPort}, connect);
    Result<> turned;
    while (turned) turned = relay.turn();
    if (turned.error().errno_value != EPIPE) failure = turned.error().message;
  }
};

TEST(MicroVmChannel, DnsOverTcpLeadsToTheGatewayWhateverItsAddress) {
  const Conversation asked(ipc::encode(Open{kFirst, INADDR_LOOPBACK, net::kDnsPort}) +
                           ipc::encode(Open{kFirst + 4, 0x0a000001, net::kDnsPort}));
  EXPECT_EQ(asked.dialled, (Strings{"127.64.0.1:53", "127.64.0.1:53"}));
}

TEST(MicroVmChannel, ConnectionsLeadOnlyToTheGateway) {
  const Conversation good(ipc::encode(Open{kFirst, net::AddressPool().first_address(), 443}) +
                          ipc::encode(Open{kFirst + 4, INADDR_LOOPBACK, kRoutedPort}));
  EXPECT_EQ(good.dialled, (Strings{"127.64.0.2:443", "127.0.0.1:5432"}));
  EXPECT_EQ(good.failure, "");
  for (const Open& bad : {Open{kFirst, INADDR_LOOPBACK, 22}, Open{kFirst, 0xa9fea9fe, 80},
                          Open{stream_number(Origin::kSupervisor, 1), net::kGatewayAddress, 80}}) {
    const Conversation refused(ipc::encode(bad));
    EXPECT_EQ(refused.dialled, Strings());
    EXPECT_NE(refused.failure, "");
  }
}

TEST(MicroVmChannel, AStalledStreamBlocksNoOtherAndTakesNoMoreThanItsWindow) {
  const std::string stalled = ipc::encode(Open{kFirst, net::kGatewayAddress, 1}) +
                              ipc::encode(Data{kFirst, std::string(kWindow, 'x')});
  const Conversation within(stalled + ipc::encode(Open{kFirst + 4, net::kGatewayAddress, 2}) +
                            ipc::encode(Data{kFirst + 4, "through"}));
  EXPECT_EQ(within.failure, "");
  EXPECT_EQ(read_all(within.servers.at(1).get(), 100), "through");
  EXPECT_EQ(Conversation(stalled + ipc::encode(Data{kFirst, "x"})).failure,
            "received more of a stream than was allowed");
}

TEST(MicroVmChannel, AnythingUnexpectedEndsTheConversation) {
  const std::string opened = ipc::encode(Open{kFirst, net::kGatewayAddress, 1});
  EXPECT_EQ(Conversation(opened + ipc::encode(Clock{}) + ipc::encode(End{kFirst})).failure, "");
  for (const std::string& bad :
       {opened + opened, opened + ipc::encode(Credit{kFirst, 1}),
        ipc::encode(Clock{}) + ipc::encode(Clock{}),
        opened + ipc::encode(End{kFirst}) + ipc::encode(Data{kFirst, "x"}), ipc::encode(Attach{}),
        ipc::encode(Resize{}),
        ipc::encode(FileMessage{View::kLayer, file_request(FUSE_GETATTR, 1, "")}),
        ipc::encode(FileMessage{View::kFixed, "short"}), ipc::encode(Stray{"nowhere"}),
        ipc::encode(Datagram{std::string(5000, 'x')}), std::string("\xff\xff\xff\xff\x81")}) {
    EXPECT_NE(Conversation(bad).failure, "") << to_hex(bad.substr(0, 60));
  }
}

TEST(MicroVmChannel, AnAttemptAtABareAddressIsRepeatedForTheRecord) {
  EXPECT_EQ(Conversation(ipc::encode(Stray{"2001:db8::1", 53, true})).dialled,
            Strings{"2001:db8::1:53"});
}

class GuestReportsTest : public testing::Test {
 protected:
  GuestReportsTest() {
    reports.watch_sandbox({.on_exec = [](const ExecRecord& exec) { return exec.is_from_guest; },
                           .on_stopped = [this](int signal) { heard.push_back(signal); },
                           .on_ended = [this](auto ended) { heard.push_back(ended->status); }});
    reports.expect(0, {kOutput});
  }
  template <typename Message>
  Result<> say(const Message& message) {
    return reports.take({Message::kType, ipc::encode(message).substr(ipc::kFrameHeaderSize)});
  }

  static constexpr uint64_t kOutput =
      guest_agent_protocol::stream_of(0, guest_agent_protocol::Slot::kOutput);
  GuestReports reports;
  std::vector<int> heard;
};

TEST_F(GuestReportsTest, AnEndingWaitsForTheOutput) {
  ASSERT_TRUE(say(init_protocol::Exited{.status = 7}));
  EXPECT_TRUE(heard.empty());
  ASSERT_TRUE(say(Mark{kOutput}));
  EXPECT_EQ(heard, std::vector{7});
}

TEST_F(GuestReportsTest, OnlyWhatCanBeIsPassedOn) {
  EXPECT_TRUE(say(guest_agent_protocol::Executed{{.verified = true}}));
  EXPECT_TRUE(say(init_protocol::Stopped{SIGTSTP}) && say(init_protocol::Stopped{SIGKILL}));
  EXPECT_EQ(heard, std::vector{SIGTSTP});
  EXPECT_FALSE(say(init_protocol::Exited{.status = 256}));
  EXPECT_FALSE(say(init_protocol::JobEnded{.job = 9}));
  EXPECT_FALSE(say(init_protocol::CopyUp{}));
  const Error quoted = say(ipc::Failed{"broken", "run this", EPIPE}).error();
  EXPECT_EQ(std::tuple(quoted.message, quoted.fix, quoted.errno_value),
            std::tuple("the microVM reported: broken; run this", "", 0));
}

}  // namespace
}  // namespace redoubt::backend
