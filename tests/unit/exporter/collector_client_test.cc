#include "exporter/collector_client.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstdlib>
#include <thread>

#include <gtest/gtest.h>

#include "base/fd.h"
#include "support/error_text.h"

namespace redoubt::exporter {
namespace {

constexpr const char* kRecords = R"({"resourceLogs":[]})";

// A client, and a collector on loopback that gives each reply once.
class CollectorClientTest : public testing::Test {
 protected:
  void SetUp() override {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there are no threads yet
    setenv("no_proxy", "*", 1);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    ASSERT_EQ(bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    ASSERT_EQ(listen(listener_.get(), 1), 0);
    ASSERT_EQ(getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
    client_.emplace(policy::Collector{
        .endpoint = concat("http://127.0.0.1:", ntohs(address.sin_port), "/v1/logs?key=canary"),
        .place = "collector.test:4318",
        .headers = {"Authorization: Bearer canary"}});
  }

  // `head` is the reply's status, and any more lines of its head.
  Result<> post_answered_with(const char* head, const std::string& body = "") {
    const std::string reply =
        concat("HTTP/1.1 ", head, "\r\nConnection: close\r\nContent-Length: ", body.size(),
               "\r\n\r\n", body);
    const std::jthread collector([&] { answer(reply); });
    return client_->post(kRecords);
  }

  void answer(const std::string& reply) {
    constexpr int kGiveUpMs = 60'000;
    ASSERT_TRUE(wait_for(listener_.get(), POLLIN, kGiveUpMs));
    const Fd connection(accept(listener_.get(), nullptr, nullptr));
    std::array<char, 4096> buffer{};
    for (request_.clear(); !request_.ends_with(kRecords);) {
      const size_t got = read_some(connection.get(), buffer.data(), buffer.size()).value_or(0);
      ASSERT_GT(got, 0U);
      request_.append(buffer.data(), got);
    }
    send(connection.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
  }

  Fd listener_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::optional<CollectorClient> client_;
  std::string request_;
};

TEST_F(CollectorClientTest, PostsJsonWithTheAdministratorsHeaders) {
  EXPECT_EQ(error_text(post_answered_with("200 OK", "{}")), "");
  for (const char* part : {"POST /v1/logs?key=canary ", "\r\nAuthorization: Bearer canary\r\n",
                           "\r\nContent-Type: application/json\r\n"})
    EXPECT_PRED2(has_text, request_, part);
  EXPECT_TRUE(client_->check_none_dropped());
}

TEST_F(CollectorClientTest, ARefusalSaysWhetherToSendLessAndHowLongToWaitAndShowsNoCredential) {
  constexpr struct {
    const char* head;
    ErrorKind kind;
    int64_t pause_ms;
  } kCases[] = {{"429 Slow\r\nRetry-After: 7", ErrorKind::kUnavailable, 7000},
                {"413 Large", ErrorKind::kTooLarge, 0},
                {"400 Bad", ErrorKind::kTooLarge, 0},
                {"503 Down\r\nRetry-After: 18446744073709551615", ErrorKind::kUnavailable, 300'000},
                {"503 Down\r\nRetry-After: -1", ErrorKind::kUnavailable, 0},
                {"401 Who", ErrorKind::kUnavailable, 0},
                {"307 Moved\r\nLocation: /elsewhere", ErrorKind::kUnavailable, 0}};
  for (const auto& [head, kind, pause_ms] : kCases) {
    const Result<> posted = post_answered_with(head, "no canary here");
    ASSERT_FALSE(posted) << head;
    EXPECT_EQ(posted.error().kind, kind) << head;
    EXPECT_EQ(client_->asked_pause_ms(), pause_ms) << head;
    EXPECT_PRED2(has_text, error_text(posted), "collector.test:4318");
    EXPECT_FALSE(has_text(error_text(posted), "canary")) << head;
  }
}

TEST_F(CollectorClientTest, DroppedRecordsAreCountedAndNotSentAgain) {
  // OTLP's JSON writes a 64-bit number either way.
  EXPECT_TRUE(post_answered_with("200 OK", R"({"partialSuccess": {"rejectedLogRecords": "2"}})"));
  EXPECT_TRUE(post_answered_with(
      "200 OK", R"({"partialSuccess": {"rejectedLogRecords": 3, "errorMessage": "too old"}})"));
  EXPECT_PRED2(has_text, error_text(client_->check_none_dropped()), "dropped 5 records: too old");
}

TEST_F(CollectorClientTest, AnOverlongReplyIsNoSuccess) {
  EXPECT_PRED2(has_text, error_text(post_answered_with("200 OK", std::string(65 << 10, ' '))),
               "its reply is too long");
}

}  // namespace
}  // namespace redoubt::exporter
