#pragma once

#include "backend/microvm/relay/relay.h"

// For playing a guest to the host's side of a microVM's channel.
namespace redoubt {

constexpr std::string_view kCanary = "canary-9f3b1c";

inline std::string file_request(uint32_t operation, uint64_t node, std::string_view arguments) {
  const auto size = static_cast<uint32_t>(sizeof(fuse_in_header) + arguments.size());
  return backend::packed(fuse_in_header{.len = size, .opcode = operation, .nodeid = node})
      .append(arguments);
}

inline std::string named(std::string_view name) {
  return concat(name, '\0');
}

// Makes `top`/root, with ways out of it to a canary, and gives that root.
inline Result<Directory> make_served_tree(const Directory& top) {
  Directory root = TRY(top.make_subdirectory("root"));
  for (const char* path : {"directory", "proc", "dev/shm/.redoubt-layer/upper"})
    TRY(root.make_subdirectory(path));
  TRY(top.create("canary", kCanary));
  TRY(root.create("proc/canary", kCanary));
  TRY(root.create("file", "content"));
  TRY(root.make_link("out", "../canary"));
  TRY(root.make_link("up", ".."));
  return root;
}

}  // namespace redoubt
