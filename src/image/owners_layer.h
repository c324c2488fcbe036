#pragma once

#include "confine/id_map.h"
#include "image/store.h"

// An owners layer lies over a stored layer in a --root sandbox. It has a copy of each entry whose
// owner or mode must differ from the stored one's. It is made once for each map, and goes with its
// layer. Its set-id files belong to the map's ids, and so never to the host's root.
namespace redoubt::image {

// The directories to mount for an image, the topmost first. `ids` is as find_id_map gives it.
Result<Strings> lower_directories(const Image& image, const std::optional<confine::IdMap>& ids);

// Of the file beside an owners layer that has its size, since the user cannot read all of that
// layer. Its time is that of the last use.
constexpr std::string_view kOwnersSizeSuffix = ".bytes";

// It differs for each map, and begins with the prefix for the map's own ids.
std::string owners_layer_name(const confine::IdMap& ids);
std::string owners_layer_prefix(uint32_t own_uid, uint32_t own_gid);

// An entry's owner and mode on the disk. An id that is not mapped becomes nobody's.
Ownership owner_on_host(const LayerEntry& entry, const confine::IdMap& ids);

}  // namespace redoubt::image
