#pragma once

#include <vector>

#include "base/fd.h"

namespace redoubt::backend {

// Mounts the views of the host's files, and an image's disk if there is one. Gives the FUSE devices
// in the order of wire_protocol::View.
Result<std::vector<Fd>> mount_views();

// How many requests for files the host has yet to answer.
uint64_t unanswered_requests();

Result<> mount_at(const char* place, const char* type, const std::string& options = {});

}  // namespace redoubt::backend
