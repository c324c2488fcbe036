#pragma once

#include "base/directory.h"
#include "ipc/channel.h"

// The processes that parse an image. Each run_ function gives the exit status.
namespace redoubt::image {

constexpr const char* kDecompressorRole = "--image-decompressor";
int run_decompressor();

constexpr const char* kExtractorRole = "--image-extractor";
int run_extractor();
// From here on, the process can reach only this tree and the descriptors that it has.
Result<> confine_to_tree(const Directory& root);

constexpr const char* kDocumentParserRole = "--image-document-parser";
int run_document_parser();

// The decompressor's input, or the extractor's tree.
constexpr int kGivenFd = 4;
// The extractor's channel for questions about the lower layers.
constexpr int kLowerFd = 5;
// xz's largest dictionary is 1.5 GiB.
constexpr uint64_t kWorkerMemory = 2048 * kMiB;

// Runs a worker, and tells its parent of a failure.
int run_worker(const char* process_name, Result<> (*serve)(ipc::Channel& parent));

// With write(2), since the workers' filters have no sendmsg.
template <typename Message>
Result<> tell(const ipc::Channel& parent, const Message& message) {
  return write_all(parent.fd(), ipc::encode(message));
}

}  // namespace redoubt::image
