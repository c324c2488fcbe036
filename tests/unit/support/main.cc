#include <gtest/gtest.h>

#include "image/unpack/workers.h"

// A worker is the running program started again, which here is this one.
int main(int count, char** arguments) {
  namespace image = redoubt::image;
  const std::string_view role = count == 2 ? arguments[1] : "";
  if (role == image::kDecompressorRole) return image::run_decompressor();
  if (role == image::kExtractorRole) return image::run_extractor();
  if (role == image::kDocumentParserRole) return image::run_document_parser();
  testing::InitGoogleTest(&count, arguments);
  return RUN_ALL_TESTS();
}
