#include "exporter/collector_client.h"

#include <algorithm>

#include "base/file.h"
#include "base/json.h"

namespace redoubt::exporter {
namespace {

constexpr size_t kMaxReplySize = 64 * kKiB;
constexpr size_t kLongestQuote = 200;
constexpr uint64_t kLongestPauseSeconds = 300;

}  // namespace

Result<> CollectorClient::try_post(const std::string& request) {
  if (!http_)
    http_ = TRY(curl::HttpClient::open(
        {.ca_file = collector_.ca_file, .on_wait = [] { return Result<>(); }}));
  std::string body;
  curl::HttpFetch fetch{.url = collector_.endpoint, .headers = collector_.headers, .form = request};
  fetch.headers.insert(fetch.headers.end(), {"Content-Type: application/json", "Expect:"});
  fetch.on_body = [&body](int /*status*/, std::string_view piece) -> Result<> {
    body += piece;
    return body.size() > kMaxReplySize ? fail("its reply is too long") : Result<>();
  };
  const curl::HttpReply reply = TRY(http_->fetch(fetch));
  if (reply.status / 100 != 2) {
    const uint64_t seconds =
        parse_unsigned(join(reply.headers.values("retry-after"), "")).value_or(0);
    asked_pause_ms_ = static_cast<int64_t>(std::min(seconds, kLongestPauseSeconds) * 1000);
    // OpenTelemetry's own collector answers 400 to a body that is too large.
    return Failure(Error{.message = concat("it answered with status ", reply.status),
                         .kind = reply.status == 413 || reply.status == 400 ? ErrorKind::kTooLarge
                                                                            : ErrorKind::kOther});
  }
  const JsonValue answer = JsonValue::parse(body).value_or(JsonValue());
  const JsonValue& partial = answer["partialSuccess"];
  const JsonValue& count = partial["rejectedLogRecords"];
  if (const uint64_t dropped =
          parse_unsigned(count.text().empty() ? count.str() : count.text()).value_or(0)) {
    dropped_ += dropped;
    why_dropped_ = partial["errorMessage"].text().substr(0, kLongestQuote);
  }
  return {};
}

Result<> CollectorClient::post(const std::string& request) {
  asked_pause_ms_ = 0;
  Result<> posted = try_post(request);
  if (posted) return posted;
  if (posted.error().kind != ErrorKind::kTooLarge) posted.error().kind = ErrorKind::kUnavailable;
  posted.error().fix = "they are kept, and go with the next run, or with: redoubt log --send";
  return located(std::move(posted),
                 concat("the collector ", collector_.place, " has not got all records"));
}

Result<> CollectorClient::check_none_dropped() const {
  if (dropped_ == 0) return {};
  return fail(concat("the collector ", collector_.place, " dropped ", counted(dropped_, "record"),
                     ": ", why_dropped_),
              "tell the administrator; redoubt log --otlp prints them again");
}

}  // namespace redoubt::exporter
