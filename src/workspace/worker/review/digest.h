#pragma once

#include "workspace/worker/review/review.h"

// A digest ties an apply to what the user was shown: for each change, both what it writes and what
// that replaces, and for each ref, where it goes from and to.
namespace redoubt::workspace {

// With paths, it covers those alone, and no commit.
std::string digest_of(const Review& review, const Strings& paths);

// Keeps what the digest stands for, so that an apply of fewer paths can be checked against just
// those. Only the latest few are kept.
Result<std::string> remember_digest(const Review& review, const Strings& paths);

// Fails unless all that is chosen is as it was in the review with that digest. `declined` are names
// of changes or of summaries.
Result<> check_digest(const Review& review, const std::string& digest, const Strings& paths,
                      const PathSet& declined);

}  // namespace redoubt::workspace
