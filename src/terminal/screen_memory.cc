#include "terminal/screen_memory.h"

#include "base/file.h"
#include "terminal/output_filter.h"

namespace redoubt::terminal {
namespace {

constexpr size_t kMostKept = 512 * kKiB;

}  // namespace

void ScreenMemory::note(std::string_view shown, bool is_on_alternate_screen) {
  if (!is_on_alternate_screen) shown = {};
  bool starts_afresh = !is_on_alternate_screen;
  for (const std::string_view wipe : {"\x1b[?1049h", "\x1b[2J"}) {
    const size_t at = shown.rfind(wipe);
    if (at == std::string_view::npos) continue;
    shown.remove_prefix(at + wipe.size());
    starts_afresh = true;
  }
  if (starts_afresh) *this = {};
  is_whole_ = is_whole_ && bytes_.size() + shown.size() <= kMostKept;
  if (is_whole_) bytes_ += shown;
}

std::string ScreenMemory::drawing() const {
  if (!is_whole_ || bytes_.empty()) return {};
  std::string drawn = "\x1b[H" + OutputFilter().filter(bytes_);
  for (const std::string_view title_stack :
       {TerminalModes::kSaveTitle, TerminalModes::kRestoreTitle})
    drawn = replace_all(std::move(drawn), title_stack, "");
  return drawn;
}

}  // namespace redoubt::terminal
