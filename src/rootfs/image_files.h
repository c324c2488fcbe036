#pragma once

#include "image/store.h"
#include "rootfs/system_files.h"

// What a sandbox needs on top of an image. The image is hostile, and is read only as its own root.
namespace redoubt::rootfs {

// A small file of the image's, or nothing.
std::string image_file(const image::Image& image, std::string_view path);
// Whether a mount at this path would cover files of the image's.
bool image_has_files_in(const image::Image& image, const std::string& path);

// The user's shell where the image has it, else bash, else sh.
std::string choose_image_shell(const image::Image& image, const std::string& preferred);
// Where a sandbox without a project starts. Nothing where the image does not say.
std::optional<std::string> add_working_directory(Layout& layout, const image::Image& image);

// Makes a finished layout fit the image: its accounts and git settings stay beside ours, our
// files go where its links lead, and none of the host's links replaces anything of its.
std::vector<backend::Mount> fit_to_image(std::vector<backend::Mount> mounts,
                                         const image::Image& image);

}  // namespace redoubt::rootfs
