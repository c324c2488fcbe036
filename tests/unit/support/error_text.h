#pragma once

#include "base/result.h"

namespace redoubt {

// A failure's message and fix, as the user reads them. Empty for a success.
template <typename T>
std::string error_text(const Result<T>& result) {
  if (result) return {};
  const Error& error = result.error();
  return concat(error.message, error.fix.empty() ? "" : "\n  fix: ", error.fix);
}

}  // namespace redoubt
