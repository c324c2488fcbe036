#include "image/owners.h"

#include <sys/stat.h>

namespace redoubt::image {

// Each record is "UID GID MODE PATH", in decimal, and ends with a zero byte.
std::string format_owners(const OwnerList& owners) {
  std::string text;
  for (const auto& [path, owner] : owners)
    text += concat(owner.uid, " ", owner.gid, " ", owner.mode, " ", path, '\0');
  return text;
}

Result<OwnerList> read_owners(const Directory& layer) {
  OwnerList owners;
  if (!layer.has(kOwnersName)) return owners;
  const std::string whole = TRY(layer.read(kOwnersName, SIZE_MAX / 2));
  for (std::string_view text = whole; !text.empty();) {
    const Halves record = cut(text, '\0');
    std::string_view rest = record.before;
    Ownership owner;
    for (uint32_t* field : {&owner.uid, &owner.gid, &owner.mode}) {
      const Halves word = cut(rest, ' ');
      const uint64_t number = parse_unsigned(word.before).value_or(UINT64_MAX);
      if (!record.found || !word.found || number > UINT32_MAX)
        return fail(layer.path_of(kOwnersName) + " is damaged",
                    "remove the image, and get it again");
      *field = static_cast<uint32_t>(number);
      rest = word.after;
    }
    owners.emplace_hint(owners.end(), rest, owner);
    text = record.after;
  }
  return owners;
}

mode_t stored_mode(mode_t mode, bool is_directory) {
  return is_directory ? (mode & 01777) | S_IRWXU : (mode & 0777) | S_IRUSR;
}

}  // namespace redoubt::image
