#include "base/result.h"

#include <cstring>

namespace redoubt {

Failure fail(std::string message, std::string fix) {
  return Failure(Error{.message = std::move(message), .fix = std::move(fix)});
}

Failure fail(ErrorKind kind, std::string message, std::string fix) {
  return Failure(Error{.message = std::move(message), .fix = std::move(fix), .kind = kind});
}

Failure fail_input(std::string message, std::string fix) {
  return fail(ErrorKind::kBadInput, std::move(message), std::move(fix));
}

ErrorKind kind_of_errno(int errno_value) {
  return errno_value == ENOENT ? ErrorKind::kNotFound : ErrorKind::kOther;
}

Failure fail_with_errno(int errno_value, std::string_view what) {
  const char* description = strerrordesc_np(errno_value);
  Error error{.message = concat(what, ": ", description != nullptr ? description : "unknown error"),
              .kind = kind_of_errno(errno_value),
              .errno_value = errno_value};
  if (errno_value == ENOSPC || errno_value == EDQUOT) error.fix = "free some space, then try again";
  if (errno_value == EMFILE) error.fix = "raise the limit on open files (ulimit -n)";
  return Failure(std::move(error));
}

}  // namespace redoubt
