#pragma once

#include "image/unpack/manifest.h"

// What a build has to do, with every variable expanded. All of its text is hostile.
namespace redoubt::dockerfile {

// Where a stage begins, or where files come from.
struct Origin {
  enum class Kind : uint8_t { kContext, kScratch, kStage, kImage };
  Kind kind = Kind::kContext;
  size_t stage = 0;  // an index of Plan::stages
  std::string image;
  static void fields(auto& self, auto& visit) { visit(self.kind, self.stage, self.image); }
};

struct Source {
  enum class Kind : uint8_t {
    kPath,  // absolute within the origin, and perhaps with wildcards
    kText,  // a heredoc
    kUrl,
    kLink,  // a symbolic link to make, which no instruction can ask for
  };
  Kind kind = Kind::kPath;
  std::string value;
  // Of any but a path, the file's name. With --parents, the directory below which they are kept.
  std::string name;
  static void fields(auto& self, auto& visit) { visit(self.kind, self.value, self.name); }
};

// COPY and ADD. WORKDIR is one with no sources.
struct Copy {
  Origin from;
  std::vector<Source> sources;
  std::string destination;  // absolute, with a last slash if it has to be a directory
  std::string owner;        // as --chown has it
  std::string mode;         // as --chmod has it
  Strings excludes;
  std::string checksum;
  bool keeps_parents = false;
  bool unpacks_files = false;
  bool unpacks_downloads = false;
  static void fields(auto& self, auto& visit) {
    visit(self.from, self.sources, self.destination, self.owner, self.mode, self.excludes,
          self.checksum, self.keeps_parents, self.unpacks_files, self.unpacks_downloads);
  }
};

struct RunMount {
  enum class Kind : uint8_t { kBind, kCache, kTmpfs, kScript };
  Kind kind = Kind::kBind;
  std::string target;
  Origin from;
  std::string source;  // a bind's path, a cache's id, or a script's text
  bool is_writable = false;
  // Of a new cache's directory.
  uint32_t mode = 0755;
  uint32_t uid = 0;
  uint32_t gid = 0;
  static void fields(auto& self, auto& visit) {
    visit(self.kind, self.target, self.from, self.source, self.is_writable, self.mode, self.uid,
          self.gid);
  }
};

struct Run {
  Strings command;
  Strings variables;  // NAME=VALUE, of both ENV and ARG
  std::string directory;
  std::string user;
  std::vector<RunMount> mounts;
  bool has_network = true;
  static void fields(auto& self, auto& visit) {
    visit(self.command, self.variables, self.directory, self.user, self.mounts, self.has_network);
  }
};

// With neither a run nor a copy, it only changes the configuration.
struct Step {
  size_t line = 0;
  std::string text;  // as written, so without the values of arguments
  std::optional<Run> run;
  std::optional<Copy> copy;
  static void fields(auto& self, auto& visit) { visit(self.line, self.text, self.run, self.copy); }
};

struct Stage {
  std::string text;  // its FROM
  Origin base;
  std::vector<Step> steps;
  image::ImageConfig config;  // after its last step, but without layers and history
  static void fields(auto& self, auto& visit) {
    visit(self.text, self.base, self.steps, self.config);
  }
};

struct NeededImage {
  std::string name;
  size_t line = 0;
  static void fields(auto& self, auto& visit) { visit(self.name, self.line); }
};

struct Plan {
  // If there are any, the plan has nothing else: it depends on their configurations.
  std::vector<NeededImage> unknown_images;
  // Only those that the target needs, each after those that it needs. The last is the target.
  std::vector<Stage> stages;
  Strings unused_arguments;
  static void fields(auto& self, auto& visit) {
    visit(self.unknown_images, self.stages, self.unused_arguments);
  }
};

}  // namespace redoubt::dockerfile
