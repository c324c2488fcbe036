#pragma once

#include <string_view>

namespace redoubt::supervisor {

// "png", "jpg", "gif" or "webp", by the header at the start of the bytes. Empty for all else.
std::string_view image_extension(std::string_view bytes);

}  // namespace redoubt::supervisor
