#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "policy/policy.h"
#include "workspace/entry.h"

namespace redoubt::store {

// Which paths of one sandbox's home are kept.
struct KeptSelection {
  std::vector<policy::KeptPath> paths;
  Strings excluded;  // within those: directories on PATH, and the settings that a policy writes
};

// What a tree has of the selected conversations and memory.
struct HomeListing {
  struct File {
    workspace::Entry entry;
    policy::KeptPath::Kind kind = policy::KeptPath::Kind::kMemory;
  };
  std::map<std::string, File> files;
  std::set<std::string> directories;
  // As an overlay's upper layer, the tree hides what lower ones have at and beneath these paths.
  std::set<std::string> covered;
  std::map<std::string, std::string> refused;  // what is never kept, with the reason

  // A file that is absent has an empty entry.
  workspace::Entry entry_of(const std::string& path) const;
  bool lets_through(const std::string& path) const;
};

// Nothing may be writing to the tree. Directories that their owner cannot enter are opened up.
Result<HomeListing> list_home(const Directory& tree, const KeptSelection& selection);

// Opens a directory that a stopped sandbox made, whatever mode it gave that.
Result<Directory> open_despite_mode(const Directory& parent, const std::string& name);

// Copies keep their files' times, so size and time tell versions apart.
bool same_stamp(const workspace::Entry& left, const workspace::Entry& right);

}  // namespace redoubt::store
