#pragma once

#include <string>

#include "image/unpack/layer_marks.h"

// What the decompressor, the extractor and their parent send each other.
namespace redoubt::image {

// From the decompressor. While its input is idle, `bytes` is empty.
struct Decompressed {
  static constexpr uint8_t kType = 1;
  uint64_t input_read = 0;
  std::string bytes;
  bool is_last = false;
  static void fields(auto& self, auto& visit) { visit(self.input_read, self.bytes, self.is_last); }
};

// The first message to the extractor, which answers the whole layer with Marks and LayerDone.
struct BeginLayer {
  static constexpr uint8_t kType = 2;
  std::string path;  // for messages
  uint64_t most_bytes = 0;
  uint64_t spent = 0;
  bool has_lower = false;
  // A tar archive follows as Bytes. Otherwise, each NextEntry does, and then LayerDone.
  bool is_archive = false;
  static void fields(auto& self, auto& visit) {
    visit(self.path, self.most_bytes, self.spent, self.has_lower, self.is_archive);
  }
};

// Some of the layer's marks.
struct Marks {
  static constexpr uint8_t kType = 3;
  LayerMarks marks;
  static void fields(auto& self, auto& visit) { visit(self.marks); }
};

// A regular file's content follows as Bytes.
struct NextEntry {
  static constexpr uint8_t kType = 4;
  LayerEntry entry;
  static void fields(auto& self, auto& visit) { visit(self.entry); }
};

// A piece of an archive or a file. An empty one ends it.
struct Bytes {
  static constexpr uint8_t kType = 5;
  std::string bytes;
  static void fields(auto& self, auto& visit) { visit(self.bytes); }
};

struct LayerDone {
  static constexpr uint8_t kType = 6;
  uint64_t spent = 0;
  static void fields(auto& self, auto& visit) { visit(self.spent); }
};

// From the extractor, on a channel of its own; see LowerFiles. With an offset the answer is Bytes.
struct AskLower {
  static constexpr uint8_t kType = 7;
  std::string path;
  std::optional<uint64_t> offset;
  static void fields(auto& self, auto& visit) { visit(self.path, self.offset); }
};

struct LowerEntry {
  static constexpr uint8_t kType = 8;
  std::optional<LayerEntry> entry;
  static void fields(auto& self, auto& visit) { visit(self.entry); }
};

}  // namespace redoubt::image
