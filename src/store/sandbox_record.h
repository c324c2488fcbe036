#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"

namespace redoubt::store {

// What is stored about a sandbox beside its files.
struct SandboxRecord {
  std::string id;
  std::string name;              // the id, unless the user chose one
  std::string project;           // empty with --no-workspace
  std::string project_identity;  // by which it is known again after a move
  std::string git_directory;     // where that lies outside the project
  std::string image;             // as the user named it; empty where the host's system is shown
  std::string image_digest;
  // With --root: who runs its commands, as --user named them; the inner ids that the user's own
  // files have (see confine/id_map.h); and where its home is inside.
  bool is_root = false;
  std::string user;
  uint32_t own_uid = 0;
  uint32_t own_gid = 0;
  std::string root_home;
  std::string started_in;
  int64_t started_ns = 0;
  Strings command;
  Strings hide;
  Strings show;
  Strings policy_files;
  // An unnamed sandbox whose changes were all applied. It is kept only so that can be undone.
  bool finished = false;
  bool discard_at_exit = false;  // of its last run
  bool is_fresh = false;         // it never uses the project's kept home
  // The name of the API token that started its last run, and so may use it; and what that calls it.
  std::string owner;
  std::string label;
  std::string terms;  // a digest of the options of the server that started it

  bool is_named() const { return name != id; }
  bool belongs_to(const std::string& directory) const;

  std::string to_json() const;
  static Result<SandboxRecord> from_json(std::string_view text, const std::string& path);
};

// A name becomes a file's name and a part of git refs.
Result<> check_sandbox_name(std::string_view name);

}  // namespace redoubt::store
