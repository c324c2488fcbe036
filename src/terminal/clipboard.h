#pragma once

#include "base/process.h"

namespace redoubt::terminal {

// The image on the desktop's clipboard, read with wl-paste or xclip. Empty where there is no
// desktop or no image: text is never asked for. It blocks, for a few seconds at most. No program
// is looked for in `project`.
Result<std::string> read_clipboard_image(const Environment& host, const std::string& project);

}  // namespace redoubt::terminal
