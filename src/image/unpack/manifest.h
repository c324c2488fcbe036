#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/json.h"

// The JSON documents that describe an image, in OCI's form and in Docker's. They are hostile,
// so documents.h runs their parsers in a worker.
namespace redoubt::image {

constexpr size_t kMaxDocumentSize = 4 * kMiB;
constexpr size_t kMaxImageLayers = 256;

struct Platform {
  std::string system;
  std::string architecture;
  std::string variant;
  static void fields(auto& self, auto& visit) {
    visit(self.system, self.architecture, self.variant);
  }

  static Platform native();
  // OS/ARCHITECTURE[/VARIANT], or the architecture alone.
  static Result<Platform> parse(std::string_view text);
  static Platform from_json(const JsonValue& json);
  std::string str() const;
  // What either of the two leaves out counts as the same.
  bool serves(const Platform& wanted) const;
};

// One document's word for another, or for a layer.
struct Descriptor {
  std::string digest;
  uint64_t size = 0;
  static void fields(auto& self, auto& visit) { visit(self.digest, self.size); }

  static Result<Descriptor> from_json(const JsonValue& json);
  Result<> validate() const;
  // Whether these are the size and digest that it promised.
  Result<> expect(uint64_t found_size, std::string_view found_digest) const;
};

struct Manifest {
  Descriptor config;
  std::vector<Descriptor> layers;
  static void fields(auto& self, auto& visit) { visit(self.config, self.layers); }
};

struct ManifestOrIndex {
  bool is_index = false;
  Descriptor chosen;  // of an index: the entry for the platform
  Manifest manifest;
  static void fields(auto& self, auto& visit) { visit(self.is_index, self.chosen, self.manifest); }
};

Result<ManifestOrIndex> parse_manifest(std::string_view document, const Platform& wanted);

// Gives a document's text, which has been checked against the descriptor.
using DocumentReader = std::function<Result<std::string>(const Descriptor&)>;
using ManifestParser = std::function<Result<ManifestOrIndex>(const std::string& document)>;
// From a manifest, or through indexes to one.
Result<Manifest> follow_indexes(std::string document, const ManifestParser& parse,
                                const DocumentReader& read);

// The labels of a snapshot: where it has the sandbox's home and workspace.
constexpr const char* kHomeLabel = "redoubt.home";
constexpr const char* kWorkspaceLabel = "redoubt.workspace";

struct HistoryStep {
  std::string created;  // as in RFC 3339
  std::string created_by;
  bool is_empty = false;  // it has no layer
  static void fields(auto& self, auto& visit) {
    visit(self.created, self.created_by, self.is_empty);
  }
};

struct ImageConfig {
  Platform platform;
  Strings environment;  // NAME=VALUE
  std::string working_directory;
  Strings layer_digests;  // of each tar archive, once decompressed
  std::string user;
  Strings entry_point;
  Strings command;
  Strings shell;
  std::map<std::string, std::string> labels;
  Strings exposed_ports;  // as in "80/tcp"
  Strings volumes;
  std::string stop_signal;
  Strings on_build;
  std::string health_check;  // a JSON object as Docker has it, or empty
  std::string author;
  std::vector<HistoryStep> history;
  static void fields(auto& self, auto& visit) {
    visit(self.platform, self.environment, self.working_directory, self.layer_digests, self.user,
          self.entry_point, self.command, self.shell, self.labels, self.exposed_ports, self.volumes,
          self.stop_signal, self.on_build, self.health_check, self.author, self.history);
  }

  static Result<ImageConfig> parse(std::string_view document);
  // Checks what `parse` gave, and cleans it.
  static Result<ImageConfig> validated(ImageConfig config);
  // Drops the variables that no process could have.
  static Result<ImageConfig> cleaned(ImageConfig config);
  std::string to_json() const;
};

// As JsonValue::parse, for a file that somebody may have edited.
Result<JsonValue> parse_document(std::string_view text);
std::string digest_of(std::string_view bytes);

}  // namespace redoubt::image
