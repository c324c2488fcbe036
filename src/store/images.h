#pragma once

#include <map>
#include <optional>

#include "image/store.h"
#include "store/state.h"

// Which sandbox has which image.
namespace redoubt::store {

// The image for a run, if any: the one that a kept sandbox began with, else the one that is named.
Result<std::optional<image::Image>> choose_image(const State& state, const std::string& named,
                                                 const std::optional<StoredSandbox>& kept,
                                                 const std::string& owner = {});

// By digest, the names of the sandboxes that can run again on each image.
using ImageUsers = std::map<std::string, Strings>;
Result<ImageUsers> find_image_users(const State& state);

// Deletes the images that have neither a name nor a sandbox, and gives how many there were.
Result<size_t> sweep_images(const State& state);

// How much of the disk the images take, in words.
std::string describe_image_space(const image::ImageStore::Listing& listing);

}  // namespace redoubt::store
