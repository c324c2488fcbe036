#pragma once

#include <cerrno>
#include <cstdint>
#include <string>
#include <utility>

#include <tl/expected.hpp>

#include "base/text.h"

namespace redoubt {

// What a caller may act on. Each front end maps these to its own exit or HTTP statuses. The numbers
// are sent between processes, so new kinds go at the end.
enum class ErrorKind : uint8_t {
  kOther,
  kBadInput,         // what the user typed, wrote or asked for
  kNotFound,         // also that of ENOENT
  kNotRunning,       // the sandbox has ended, or is ending
  kSuspended,        // the sandbox cannot be frozen or asked for now
  kConflict,         // the state is not what the request assumes
  kUnauthenticated,  // no credential, or an unknown one
  kDenied,           // by a policy, a person or a token's role
  kAboveCeiling,
  kTooLarge,
  kHeadTooLarge,  // of an HTTP message
  kTooSlow,
  kTooMany,     // the caller is at a limit of its own
  kOverloaded,  // all callers together are
  kMalformed,   // a peer's message, or a stored file
  kUnsupported,
  kWrongMethod,
  kWrongHost,
  kFailedInside,  // as the sandbox tells it
  kUnavailable,   // a peer cannot be reached, or a transfer broke off
  kNoReply,       // the peer closed before it had sent a byte
  kNotProcessed,  // the server promises that it has not acted on the request
};

struct Error {
  std::string message;  // what failed, and on what
  std::string fix;      // what the user can do about it
  ErrorKind kind = ErrorKind::kOther;
  int errno_value = 0;  // only where a system call failed, or one is being answered

  bool is_not_found() const { return kind == ErrorKind::kNotFound; }
  // The other end of a pipe or socket has closed.
  bool is_hang_up() const { return errno_value == EPIPE || errno_value == ECONNRESET; }
};

ErrorKind kind_of_errno(int errno_value);

template <typename T = void>
using Result = tl::expected<T, Error>;
using Failure = tl::unexpected<Error>;

Failure fail(std::string message, std::string fix = {});
Failure fail(ErrorKind kind, std::string message, std::string fix = {});
Failure fail_with_errno(int errno_value, std::string_view what);

// The failure of the system call that has just set errno.
template <typename... Parts>
Failure fail_errno(const Parts&... what) {
  const int code = errno;
  return fail_with_errno(code, concat(what...));
}

// Turns a system call's return value into a Result.
template <typename... Parts>
Result<> check(long status, const Parts&... what) {
  if (status < 0) return fail_errno(what...);
  return {};
}

// Gives an error a remedy unless it already has a more exact one.
template <typename T>
Result<T> or_fix(Result<T> result, std::string_view fix) {
  if (!result && result.error().fix.empty()) result.error().fix = fix;
  return result;
}

Failure fail_input(std::string message, std::string fix = {});

// Gives a failure another kind, in place of whatever its errno said.
template <typename T>
Result<T> as_kind(ErrorKind kind, Result<T> result) {
  if (!result) result.error() = {result.error().message, result.error().fix, kind};
  return result;
}

template <typename T>
Result<T> as_bad_input(Result<T> result) {
  return as_kind(ErrorKind::kBadInput, std::move(result));
}

// Gives a failure a kind unless it has one.
template <typename T>
Result<T> or_kind(Result<T> result, ErrorKind kind) {
  if (!result && result.error().kind == ErrorKind::kOther) result.error().kind = kind;
  return result;
}

// Says where an error arose: a file and line, or a flag.
template <typename T>
Result<T> located(Result<T> result, std::string_view place) {
  if (!result) result.error().message = concat(place, ": ", result.error().message);
  return result;
}

// Marks a failure that leaves the caller nothing to do, such as one in clean-up.
template <typename T>
void ignore_failure(const T& /*result*/) {}

template <typename T>
T take_value(Result<T>& result) {
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace redoubt

// The value of a Result, or else a return from the calling function with its error.
#define TRY(...) REDOUBT_TRY(REDOUBT_PASTE(tried_, __COUNTER__), __VA_ARGS__)
#define REDOUBT_TRY(name, ...)                                       \
  __extension__({                                                    \
    auto name = (__VA_ARGS__);                                       \
    if (!name) return ::redoubt::Failure(std::move((name).error())); \
    ::redoubt::take_value(name);                                     \
  })
#define REDOUBT_PASTE(left, right) REDOUBT_PASTE_EXPANDED(left, right)
#define REDOUBT_PASTE_EXPANDED(left, right) left##right
