#pragma once

#include <string>

#include "image/entry.h"

// What an Unpacker and its two workers send each other.
namespace redoubt::image {

// From the decompressor. While its input is idle, `bytes` is empty.
struct Decompressed {
  static constexpr uint8_t kType = 1;
  uint64_t input_read = 0;
  std::string bytes;
  bool is_last = false;
  static void fields(auto& self, auto& visit) { visit(self.input_read, self.bytes, self.is_last); }
};

// The first message to the extractor.
struct BeginTree {
  static constexpr uint8_t kType = 2;
  std::string path;  // for messages
  uint64_t most_bytes = 0;
  static void fields(auto& self, auto& visit) { visit(self.path, self.most_bytes); }
};

// The extractor answers each layer with LayerDone.
struct BeginLayer {
  static constexpr uint8_t kType = 3;
  // A tar archive follows as Bytes. Otherwise, each NextEntry does, and then LayerDone.
  bool is_archive = false;
  static void fields(auto& self, auto& visit) { visit(self.is_archive); }
};

// A regular file's content follows as Bytes.
struct NextEntry {
  static constexpr uint8_t kType = 4;
  LayerEntry entry;
  static void fields(auto& self, auto& visit) {
    auto& sent = self.entry;
    visit(sent.kind, sent.path, sent.target, sent.mode, sent.size, sent.modified.tv_sec,
          sent.modified.tv_nsec);
  }
};

// A piece of an archive or a file. An empty one ends it.
struct Bytes {
  static constexpr uint8_t kType = 5;
  std::string bytes;
  static void fields(auto& self, auto& visit) { visit(self.bytes); }
};

struct LayerDone {
  static constexpr uint8_t kType = 6;
  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

}  // namespace redoubt::image
