#pragma once

#include <cstdint>
#include <string>

#include "base/text.h"

namespace redoubt::store {

// What became of a sandbox's changes to the kept paths. Paths are relative to the home directory.
struct KeptReport {
  size_t conversation_files = 0;  // saved
  Strings memory;                 // saved, or removed
  uint64_t cache_bytes = 0;       // added
  // Not saved, since the sandbox's work has not been accepted.
  Strings waiting_memory;
  bool has_waiting_caches = false;
  Strings warnings;  // what was left out or set aside

  // Each as "memory (~/a.md) and 2MiB of package caches", or empty.
  std::string describe_saved() const;
  std::string describe_waiting() const;
  // The first few, and the count of the rest.
  Strings brief_warnings() const;
};

}  // namespace redoubt::store
