#include "frontends/http/http/fault.h"

#include <algorithm>
#include <array>

#include "base/json.h"

namespace redoubt::http {
namespace {

struct FaultFacts {
  ErrorKind kind;
  std::string_view code;
  int status;
  std::string_view phrase;
  std::string_view fix;  // where the error has none of its own
};

constexpr std::array<FaultFacts, 15> kFaults = {{
    {ErrorKind::kBadInput, "bad_request", 400, "Bad Request",
     "correct the request; /openapi.json describes it"},
    {ErrorKind::kUnauthenticated, "unauthorized", 401, "Unauthorized",
     "send Authorization: Bearer TOKEN"},
    {ErrorKind::kDenied, "forbidden", 403, "Forbidden", "use another token"},
    {ErrorKind::kAboveCeiling, "above_ceiling", 403, "Forbidden", "ask for less"},
    {ErrorKind::kNotFound, "not_found", 404, "Not Found", "check the name"},
    {ErrorKind::kWrongMethod, "method_not_allowed", 405, "Method Not Allowed", "see /openapi.json"},
    {ErrorKind::kTooSlow, "too_slow", 408, "Request Timeout",
     "send the request without long pauses"},
    {ErrorKind::kNotRunning, "not_running", 409, "Conflict", "create another sandbox"},
    {ErrorKind::kConflict, "conflict", 409, "Conflict",
     "look at the sandbox again, and then retry"},
    {ErrorKind::kTooLarge, "too_large", 413, "Content Too Large", "send less at a time"},
    {ErrorKind::kWrongHost, "wrong_host", 421, "Misdirected Request",
     "use the server's own address"},
    {ErrorKind::kFailedInside, "file_error", 422, "Unprocessable Content",
     "check the path, and that the sandbox may use it"},
    {ErrorKind::kTooMany, "too_many", 429, "Too Many Requests", "wait for one to end"},
    {ErrorKind::kOther, "internal", 500, "Internal Server Error",
     "try again, and on the server: redoubt doctor"},
    {ErrorKind::kOverloaded, "busy", 503, "Service Unavailable", "try again in a moment"},
}};

const FaultFacts& facts_of(ErrorKind kind) {
  if (kind == ErrorKind::kSuspended) return facts_of(ErrorKind::kConflict);
  const auto* found = std::ranges::find(kFaults, kind, &FaultFacts::kind);
  return found != kFaults.end() ? *found : facts_of(ErrorKind::kOther);
}

}  // namespace

int status_of(const Error& error) {
  return facts_of(error.kind).status;
}

std::string error_json(const Error& error) {
  const FaultFacts& facts = facts_of(error.kind);
  JsonObject inner;
  inner.text("code", facts.code).text("cause", error.message);
  return JsonObject()
      .raw("error", inner.text("fix", error.fix.empty() ? facts.fix : error.fix).str())
      .str();
}

std::string_view status_phrase(int status) {
  for (const FaultFacts& facts : kFaults) {
    if (facts.status == status) return facts.phrase;
  }
  if (status == 201) return "Created";
  return status == 204 ? "No Content" : "OK";
}

}  // namespace redoubt::http
