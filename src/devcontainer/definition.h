#pragma once

#include <map>
#include <optional>

#include "base/file.h"

// What a devcontainer.json asks for, as far as that happens inside a sandbox. Pure.
namespace redoubt::devcontainer {

constexpr size_t kMaxFileSize = 256 * kKiB;
// The label in which an image has further settings, which the file's own override.
constexpr const char* kMetadataLabel = "devcontainer.metadata";

struct Sources {
  std::string project;
  std::string file;     // relative to the project
  std::string content;  // its bytes
  // Of the image, once that is known.
  Strings environment;
  std::string user;
  std::string metadata;
  static void fields(auto& self, auto& visit) {
    visit(self.project, self.file, self.content, self.environment, self.user, self.metadata);
  }
};

struct Definition {
  std::string image;  // empty where it is built
  // Relative to the project, and within it.
  std::string dockerfile;
  std::string context;
  std::string target;
  std::map<std::string, std::string, std::less<>> arguments;

  std::string user;  // empty: root
  Strings environment;
  std::string project_link;  // where the file expects the project; empty if it is there anyway
  std::string setup_script;
  Strings not_done;  // each a sentence
  static void fields(auto& self, auto& visit) {
    visit(self.image, self.dockerfile, self.context, self.target, self.arguments, self.user,
          self.environment, self.project_link, self.setup_script, self.not_done);
  }
};

// An error begins with the file and line.
Result<Definition> read_definition(const Sources& sources);

}  // namespace redoubt::devcontainer
