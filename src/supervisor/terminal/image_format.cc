#include "supervisor/terminal/image_format.h"

namespace redoubt::supervisor {

std::string_view image_extension(std::string_view bytes) {
  using namespace std::string_view_literals;
  constexpr size_t kShortestImage = 24;
  if (bytes.size() < kShortestImage) return {};
  if (bytes.starts_with("\x89PNG\r\n\x1a\n\0\0\0\rIHDR"sv)) return "png";
  if (bytes.starts_with("\xff\xd8\xff")) return "jpg";
  // A GIF's magic number is plain text, so its trailer is checked too.
  if ((bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a")) && bytes.ends_with("\0;"sv))
    return "gif";
  return bytes.starts_with("RIFF") && bytes.substr(8).starts_with("WEBPVP8") ? "webp" : "";
}

}  // namespace redoubt::supervisor
