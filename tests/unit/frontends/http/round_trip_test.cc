#include "frontends/http/http/round_trip.h"

#include <sys/socket.h>

#include <gtest/gtest.h>

namespace redoubt::http {
namespace {

RequestHead upload_head() {
  return {.method = "PUT",
          .target = "/file",
          .headers = {{"Host", "localhost"}},
          .framing = net::Framing::kLength,
          .length = 4};
}

// The body that the server makes of these messages from its worker.
Result<std::string> body_from(const RequestHead& head, const std::string& rest) {
  const FdPair channel = TRY(make_socket_pair());
  TRY(write_all(channel.second.get(), ipc::encode(head) + rest));
  shutdown(channel.second.get(), SHUT_WR);
  RoundTrip trip(channel.first.get());
  TRY(trip.read_head());
  return trip.read_whole_body(kMiB, [](uint64_t) { return Result<>(); });
}

std::string whole_body(const std::string& bytes) {
  return ipc::encode(BodyPiece{bytes}) + ipc::encode(BodyEnd{});
}

TEST(RoundTrip, RefusesAHeadThatNoClientCouldHaveSent) {
  EXPECT_EQ(body_from(upload_head(), whole_body("body")), "body");
  const std::vector<void (*)(RequestHead&)> changes = {
      [](RequestHead& head) { head.method = ""; },
      [](RequestHead& head) { head.method = "PUT /"; },
      [](RequestHead& head) { head.target += '\0'; },
      [](RequestHead& head) { head.target.append(kLargestMessage, 'a'); },
      [](RequestHead& head) { head.headers[0].name = "Host:"; },
      [](RequestHead& head) { head.headers[0].value += "\r\nOrigin: a"; },
      [](RequestHead& head) { head.headers.resize(kMostHeaders + 1, {"A", "a"}); },
      [](RequestHead& head) { head.framing = net::Framing::kUntilClose; },
      [](RequestHead& head) { head.framing = net::Framing::kChunked; },
      [](RequestHead& head) { head.wants_websocket = true; }};
  for (size_t at = 0; at < changes.size(); ++at) {
    RequestHead head = upload_head();
    changes[at](head);
    const auto body = body_from(head, whole_body("body"));
    ASSERT_FALSE(body) << at;
    EXPECT_EQ(body.error().kind, ErrorKind::kMalformed) << at;
  }
}

TEST(RoundTrip, TakesOnlyABodyThatEndsAtItsLength) {
  const std::string first = ipc::encode(BodyPiece{"bo"});
  EXPECT_EQ(body_from(upload_head(), first + whole_body("dy")), "body");
  for (const std::string& rest :
       {whole_body("d"), whole_body("dy!"), ipc::encode(BodyPiece{"dy"}),
        ipc::encode(BodyPiece{}) + whole_body("dy"), ipc::encode(upload_head())})
    EXPECT_FALSE(body_from(upload_head(), first + rest));
}

TEST(RoundTrip, BelievesOnlyTheFailuresThatABodyCanHave) {
  const auto kind_seen = [](ErrorKind kind) {
    return body_from(upload_head(), ipc::encode(ipc::Failed::from({.kind = kind}))).error().kind;
  };
  EXPECT_EQ(kind_seen(ErrorKind::kTooSlow), ErrorKind::kTooSlow);
  EXPECT_EQ(kind_seen(ErrorKind::kNotRunning), ErrorKind::kMalformed);
}

}  // namespace
}  // namespace redoubt::http
