#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace redoubt::terminal {

struct DroppedPath {
  size_t begin = 0;  // of its spelling in the text
  size_t length = 0;
  std::string path;
};

// Dragging files onto a terminal pastes their absolute paths: bare, quoted, with backslashes or as
// file:// URLs. Gives those that are named as images, or none where the text has anything but
// paths.
std::vector<DroppedPath> dropped_images(std::string_view text);

// Whether dropped_images could find one in the text or in a first part of it, once a terminal has
// joined its lines or left out its blanks, its quotes or what is not ASCII.
bool may_paste_as_dropped_image(std::string_view text);

}  // namespace redoubt::terminal
