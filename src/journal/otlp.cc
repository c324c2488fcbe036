#include "journal/otlp.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/json.h"
#include "base/version.h"

namespace redoubt::journal {
namespace {

constexpr int kInfo = 9;
constexpr int kWarning = 13;
// Attributes are only for searching, so they are truncated. The body has the full text.
constexpr size_t kLongestAttribute = 2 * kKiB;

std::string text_value(std::string_view text) {
  return JsonObject().text("stringValue", text).str();
}

// Protobuf's JSON has 64-bit numbers as strings.
std::string number_value(int64_t number) {
  return JsonObject().text("intValue", std::to_string(number)).str();
}

std::string attribute(std::string_view key, std::string_view value) {
  return JsonObject().text("key", key).raw("value", value).str();
}

std::string any_value(const JsonValue& value) {
  using enum JsonValue::Type;
  if (value.type() == kText) return text_value(value.text());
  if (value.type() == kFlag) return JsonObject().flag("boolValue", value.flag()).str();
  if (value.type() == kNumber && value.str() == std::to_string(value.number()))
    return number_value(value.number());
  if (value.type() != kArray) return text_value(value.str());
  Strings values;
  for (const JsonValue& item : value.items()) values.push_back(any_value(item));
  return JsonObject().raw("arrayValue", JsonObject().raw("values", json_array(values)).str()).str();
}

// Parses a time as format_time writes it. Returns 0, OTLP's "unknown", for anything else.
int64_t nanoseconds_of(const std::string& time) {
  tm parts{};
  const char* rest = strptime(time.c_str(), "%Y-%m-%dT%H:%M:%S.", &parts);
  const auto micro =
      rest == nullptr ? std::nullopt : parse_unsigned(std::string_view(rest).substr(0, 6));
  if (!micro || parts.tm_year < 70 || parts.tm_year > 350) return 0;
  return nanoseconds({.tv_sec = timegm(&parts), .tv_nsec = static_cast<long>(*micro) * 1000});
}

bool needs_attention(const JsonValue& record) {
  return record["verdict"].text() == "deny" || record["source"].text() == "unverified" ||
         contains(Strings{"", "gateway.failure", "journal.head_lost", "model.unread"},
                  record["type"].text());
}

}  // namespace

OtlpBatch::OtlpBatch(std::string_view journal_id) {
  utsname system{};
  uname(&system);
  const Strings attributes = {attribute("service.name", text_value("redoubt")),
                              attribute("service.version", text_value(kVersion)),
                              attribute("host.name", text_value(system.nodename)),
                              attribute("process.user.id", number_value(geteuid())),
                              attribute("redoubt.sandbox.id", text_value(journal_id))};
  resource_ = JsonObject().raw("attributes", json_array(attributes)).str();
}

void OtlpBatch::add(std::string_view line, size_t longest) {
  const JsonValue record = JsonValue::parse(line).value_or(JsonValue());
  Strings attributes;
  for (const JsonValue& field : record.items()) {
    if (contains(std::array<std::string_view, 4>{"", "time", "prev", "seal"}, field.key()))
      continue;
    if (line.size() > kLongestAttribute && field.str().size() > kLongestAttribute) continue;
    attributes.push_back(attribute("redoubt." + field.key(), any_value(field)));
  }
  if (line.size() > longest) {
    attributes.push_back(
        attribute("redoubt.line_bytes", number_value(static_cast<int64_t>(line.size()))));
    attributes.push_back(attribute("redoubt.line_sha256", text_value(sha256_hex(line))));
  }
  const bool is_warning = needs_attention(record);
  JsonObject entry;
  entry.text("timeUnixNano", std::to_string(nanoseconds_of(record["time"].text())))
      .text("observedTimeUnixNano", std::to_string(wall_clock_ns()))
      .number("severityNumber", is_warning ? kWarning : kInfo)
      .text("severityText", is_warning ? "WARN" : "INFO")
      .raw("body", text_value(line.substr(0, longest)))
      .raw("attributes", json_array(attributes));
  records_ += concat(records_.empty() ? "" : ",", entry.str());
}

std::string OtlpBatch::take() {
  const auto list_of = [](std::string_view elements) { return concat("[", elements, "]"); };
  JsonObject scope;
  scope.raw("scope", JsonObject().text("name", "redoubt.journal").str())
      .raw("logRecords", list_of(std::exchange(records_, {})));
  JsonObject logs;
  logs.raw("resource", resource_).raw("scopeLogs", list_of(scope.str()));
  return JsonObject().raw("resourceLogs", list_of(logs.str())).str();
}

}  // namespace redoubt::journal
