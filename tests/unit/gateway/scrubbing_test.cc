#include <random>

#include <gtest/gtest.h>

#include "base/crypto.h"
#include "gateway/broker/body_scrubber.h"
#include "gateway/broker/websocket_scrubber.h"

namespace redoubt::gateway {
namespace {

using namespace std::string_literals;

constexpr const char* kValue = "real-value-0123456789";
constexpr const char* kPlaceholder = "placeholder-abcdefghi";

Scrubber scrubber_for(const std::string& value = kValue) {
  const gateway_protocol::Credential credential{{"KEY", kPlaceholder}, {value}};
  return Scrubber(std::vector{credential});
}

TEST(Scrubber, GivesTheSameWhereverAStreamIsCut) {
  std::mt19937 random(4);
  const Strings parts = {kValue, "real-value-", "0123456789", "\n", "r", "filler "};
  for (int round = 0; round < 500; ++round) {
    std::string text;
    for (int count = 0; count < 20; ++count) text += parts[random() % parts.size()];
    Scrubber scrubber = scrubber_for();
    std::string out;
    for (size_t at = 0, size = 0; at < text.size(); at += size) {
      size = 1 + (random() % 30);
      out += scrubber.pass(std::string_view(text).substr(at, size));
    }
    ASSERT_EQ(out + scrubber.finish(), replace_all(text, kValue, kPlaceholder)) << text;
  }
}

TEST(Scrubber, BuffersAsMuchOfAWrongGuessAsOfARightOne) {
  const std::string padding(100, '.');
  const size_t released = scrubber_for().pass(padding + "real-value-").size();
  EXPECT_LT(released, padding.size());
  EXPECT_EQ(scrubber_for().pass(padding + "wrong-guess").size(), released);
  EXPECT_EQ(scrubber_for("r/+\"\\ other & / value").pass(padding + "real-value-").size(), released);
}

TEST(Scrubber, BuffersNothingOfACompleteLine) {
  for (const char* event : {"data: real-\n\n", "data: real-\r\r", "{\"a\": 1}\r\n"})
    EXPECT_EQ(scrubber_for().pass(event), event);
}

TEST(Scrubber, FindsAValueInBase64WhateverPrecedesIt) {
  for (const char* before : {"", "a", "ab", "me:"}) {
    const std::string scrubbed =
        scrubber_for().scrub(to_base64(concat(before, kValue, " and more")));
    EXPECT_TRUE(has_text(from_base64(scrubbed).value_or(""), "laceholder-abcdefgh")) << before;
  }
}

TEST(Scrubber, FindsAValueOfAnyLengthAtAnyOffset) {
  std::mt19937 random(5);
  for (size_t length = 8; length < 70; ++length) {
    std::string value;
    while (value.size() < length) value += static_cast<char>('A' + (random() % 26));
    const Scrubber scrubber = scrubber_for(value);
    for (size_t before = 0; before < 35; ++before) {
      for (const size_t after : {0, 1, 20}) {
        const std::string text = concat(std::string(before, '.'), value, std::string(after, '.'));
        ASSERT_FALSE(has_text(scrubber.scrub(text), value)) << text;
      }
    }
  }
}

TEST(ScrubberCache, KeepsNeitherAnOldValueNorWhatOneRequestAdded) {
  ScrubberCache cache;
  const auto cached = [&](const std::string& value) {
    return cache.for_credentials({{{"KEY", kPlaceholder}, {value}}});
  };
  Scrubber first = cached(kValue);
  first.add("signature", "own");
  EXPECT_EQ(first.scrub("signature"), "ownxxxxxx");
  EXPECT_EQ(cached(kValue).scrub(concat("signature ", kValue)), concat("signature ", kPlaceholder));
  EXPECT_EQ(cached("renewed").scrub("renewed"), "placeho");
}

TEST(BodyScrubber, ReleasesEachMessageOfGrpcAndOfAwsWhenItIsWhole) {
  BodyScrubber grpc(scrubber_for(), BodyScrubber::Format::kEnvelopes);
  EXPECT_EQ(grpc.pass("\0\0\0\0\x15real-"s), "");
  EXPECT_EQ(grpc.pass("value-0123456789"), "\0\0\0\0\x15"s + kPlaceholder);
  EXPECT_FALSE(grpc.pass("\1\0\0\0\1z"s));
  EXPECT_EQ(BodyScrubber(scrubber_for(), BodyScrubber::Format::kAwsEvents).pass("\0\0\0\6hi"s),
            "\0\0\0\6hi"s);
}

TEST(BodyScrubber, ScrubsAValueThatAMessageClaimsToEndWithin) {
  BodyScrubber grpc(scrubber_for(), BodyScrubber::Format::kEnvelopes);
  const std::string passed = grpc.pass("\0\0\0\0\x0f"s + kValue).value();
  EXPECT_EQ(passed + grpc.finish(), "\0\0\0\0\x0f"s + kPlaceholder);
}

TEST(WebSocketScrubber, ScrubsAcrossFragmentsWithAPingBetweenThem) {
  WebSocketScrubber frames(scrubber_for());
  EXPECT_EQ(frames.pass("\1\5real-\x89\1!\x80\x10value-0123456789"),
            "\1\0\x89\1!\x80\x15"s + kPlaceholder);
}

TEST(WebSocketScrubber, RefusesWhatItCannotRead) {
  EXPECT_FALSE(WebSocketScrubber(scrubber_for()).pass("\xc1\1z"));
  EXPECT_FALSE(WebSocketScrubber(scrubber_for()).pass("\x81\x81maskz"));
  EXPECT_EQ(WebSocketScrubber(scrubber_for()).pass("\x81\1z"), "\x81\1z");
}

}  // namespace
}  // namespace redoubt::gateway
