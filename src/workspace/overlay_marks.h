#pragma once

#include "base/directory.h"

// How overlayfs marks deletions in a layer.
namespace redoubt::workspace {

// An opaque directory hides what lower layers have at its path.
bool is_opaque(const Directory& directory);
Result<> make_opaque(const Directory& directory);
Result<> make_transparent(const Directory& directory);
Result<> make_whiteout(const Directory& tree, const std::string& path);
// overlayfs lists the whiteouts of a directory that no lower layer has, unless it has this mark.
Result<> mark_as_having_whiteouts(const Directory& directory);

// Copies the `user.` attributes, among which an overlay keeps its marks.
enum class OverlayMarks : uint8_t { kKeep, kDrop };
Result<> copy_attributes(int from, int to, OverlayMarks marks);

}  // namespace redoubt::workspace
