// The document parser answers one request and exits. It can open nothing.
#include "image/unpack/documents.h"

#include "confine/worker.h"
#include "image/unpack/workers.h"

namespace redoubt::image {
namespace {

constexpr uint64_t kParserCpuSeconds = 60;

struct ParseRequest {
  enum class Kind : uint8_t { kManifest, kConfig, kIsDockerList, kDockerList, kOciIndex };

  static constexpr uint8_t kType = 1;
  Kind kind = Kind::kManifest;
  std::string document;
  Platform platform;
  WantedImage wanted;
  static void fields(auto& self, auto& visit) {
    visit(self.kind, self.document, self.platform, self.wanted.name, self.wanted.pick);
  }
};

template <typename Value>
struct Parsed {
  static constexpr uint8_t kType = 2;
  Value value;
  static void fields(auto& self, auto& visit) { visit(self.value); }
};

template <typename Value>
Result<> tell_parsed(const ipc::Channel& parent, Result<Value> parsed) {
  return tell(parent, Parsed<Value>{TRY(std::move(parsed))});
}

Result<> serve_document_parser(ipc::Channel& parent) {
  using enum ParseRequest::Kind;
  TRY(confine::confine_worker({.memory_bytes = kWorkerMemory, .cpu_seconds = kParserCpuSeconds}));
  const auto [kind, document, platform, wanted] = TRY(parent.receive<ParseRequest>());
  switch (kind) {
    case kManifest:
      return tell_parsed(parent, parse_manifest(document, platform));
    case kConfig:
      return tell_parsed(parent, ImageConfig::parse(document));
    case kIsDockerList:
      return tell_parsed(parent, is_docker_list(document));
    case kDockerList:
      return tell_parsed(parent, choose_from_docker_list(document, wanted));
    case kOciIndex:
      return tell_parsed(parent, choose_from_oci_index(document, wanted));
  }
  return fail("received an unknown request");
}

template <typename Value>
Result<Value> parse_in_worker(const ParseRequest& request) {
  confine::Worker worker =
      TRY(confine::Worker::start({.role = kDocumentParserRole, .name = "the document parser"}));
  return TRY(worker.call<Parsed<Value>>(request)).value;
}

}  // namespace

int run_document_parser() {
  return run_worker("redoubt-parse", serve_document_parser);
}

Result<Manifest> find_manifest(std::string document, const Platform& wanted,
                               const DocumentReader& read) {
  const ManifestParser parse = [&](const std::string& text) {
    return parse_in_worker<ManifestOrIndex>(
        {.kind = ParseRequest::Kind::kManifest, .document = text, .platform = wanted});
  };
  return follow_indexes(std::move(document), parse, read);
}

Result<ImageConfig> read_config(const std::string& document) {
  return read_own_config(document).and_then(ImageConfig::validated);
}

Result<ImageConfig> read_own_config(const std::string& document) {
  return parse_in_worker<ImageConfig>({.kind = ParseRequest::Kind::kConfig, .document = document})
      .and_then(ImageConfig::cleaned);
}

Result<bool> read_is_docker_list(const std::string& document) {
  return parse_in_worker<bool>({.kind = ParseRequest::Kind::kIsDockerList, .document = document});
}

Result<std::vector<DockerImage>> read_docker_list(const std::string& document,
                                                  const WantedImage& wanted) {
  return parse_in_worker<std::vector<DockerImage>>(
      {.kind = ParseRequest::Kind::kDockerList, .document = document, .wanted = wanted});
}

Result<std::string> read_oci_index(const std::string& document, const WantedImage& wanted) {
  return parse_in_worker<std::string>(
      {.kind = ParseRequest::Kind::kOciIndex, .document = document, .wanted = wanted});
}

}  // namespace redoubt::image
