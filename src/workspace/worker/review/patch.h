#pragma once

#include <string>

#include "workspace/reports.h"
#include "workspace/worker/changes.h"
#include "workspace/worker/git/repository.h"

namespace redoubt::workspace {

// One change in git's format. In every style it is safe to print: a file with terminal controls in
// it is, when exact, a binary patch after its escaped text as a comment. What `git apply` could not
// take, such as a change to a hook or a hidden file, is all comment.
Result<std::string> format_patch(const Change& change, PatchStyle style);

// The two halves of a rename as one, for a reader. The style is not kExact.
Result<std::string> format_rename(const Change& deletion, const Change& addition, PatchStyle style);

// How a committed version of a held file differs from the file in the review, all as comments.
// Empty where it does not. `reviewed` is null where the review lists no change at that path.
Result<std::string> format_held_version(const Repository& repository, const HeldVersion& version,
                                        const Layer& project, const Change* reviewed,
                                        PatchStyle style);

// A line that `git apply` skips.
std::string patch_comment(std::string_view text, PatchStyle style);

// "+3 -1", "binary, 2 KiB", "directory" and so on.
Result<std::string> measure_change(const Change& change);

}  // namespace redoubt::workspace
