#include "image/unpack/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>

namespace redoubt::image {
namespace {

std::string text_of(const char* text) {
  return text != nullptr ? text : "";
}

// An id that is out of range must not wrap around to root's.
uint32_t id_of(la_int64_t id) {
  return id < 0 || id > UINT32_MAX ? UINT32_MAX : static_cast<uint32_t>(id);
}

}  // namespace

ArchiveReader::ArchiveReader(ByteSource source)
    : source_(std::move(source)), archive_(archive_read_new()) {}

ArchiveReader::~ArchiveReader() {
  archive_read_free(archive_);
}

Result<std::unique_ptr<ArchiveReader>> ArchiveReader::open(Format format, ByteSource source) {
  std::unique_ptr<ArchiveReader> reader(new ArchiveReader(std::move(source)));
  archive* handle = reader->archive_;
  if (handle == nullptr) return fail_with_errno(ENOMEM, "cannot read an archive");
  archive_read_support_format_empty(handle);
  if (format == Format::kTar) {
    archive_read_support_format_tar(handle);
  } else {
    archive_read_support_format_raw(handle);
    // Anything less than OK means that it would run another program to do the work.
    if (archive_read_support_filter_zstd(handle) != ARCHIVE_OK ||
        archive_read_support_filter_xz(handle) != ARCHIVE_OK ||
        archive_read_support_filter_bzip2(handle) != ARCHIVE_OK) {
      return fail("redoubt was built with a libarchive that lacks zstd, xz or bzip2");
    }
  }
  const auto read = [](archive*, void* data, const void** bytes) -> la_ssize_t {
    auto& self = *static_cast<ArchiveReader*>(data);
    const Result<std::string_view> piece = self.source_();
    if (!piece) self.source_error_ = piece.error();
    *bytes = piece.value_or("").data();
    return piece ? static_cast<la_ssize_t>(piece->size()) : ARCHIVE_FATAL;
  };
  if (archive_read_open(handle, reader.get(), nullptr, read, nullptr) != ARCHIVE_OK ||
      reader->source_error_) {
    return reader->failure();
  }
  return reader;
}

Failure ArchiveReader::failure() const {
  if (source_error_) return Failure(*source_error_);
  const std::string cause = text_of(archive_error_string(archive_));
  return fail(concat("it is damaged, or is no tar archive", cause.empty() ? "" : ": ", cause),
              "an archive may be plain, or compressed with gzip, zstd, xz or bzip2");
}

Result<std::optional<LayerEntry>> ArchiveReader::next_entry() {
  archive_entry* raw = nullptr;
  const int status = archive_read_next_header(archive_, &raw);
  if (source_error_) return failure();
  if (status == ARCHIVE_EOF) return std::nullopt;
  // It warns of each name that is not ASCII, and gives its bytes as they are.
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) return failure();
  LayerEntry entry{.kind = LayerEntry::kind_of(archive_entry_filetype(raw)),
                   .path = text_of(archive_entry_pathname(raw)),
                   .target = text_of(archive_entry_symlink(raw)),
                   .mode = archive_entry_perm(raw),
                   .size = static_cast<uint64_t>(archive_entry_size(raw)),
                   .modified = {archive_entry_mtime(raw), archive_entry_mtime_nsec(raw)},
                   .uid = id_of(archive_entry_uid(raw)),
                   .gid = id_of(archive_entry_gid(raw))};
  if (const char* original = archive_entry_hardlink(raw)) {
    entry.kind = LayerEntry::Kind::kHardLink;
    entry.target = original;
  }
  return entry;
}

Result<FilePiece> ArchiveReader::next_piece() {
  const void* bytes = nullptr;
  size_t size = 0;
  la_int64_t offset = 0;
  while (size == 0) {
    const int status = archive_read_data_block(archive_, &bytes, &size, &offset);
    if (source_error_ || (status != ARCHIVE_OK && status != ARCHIVE_EOF)) return failure();
    if (status == ARCHIVE_EOF) return FilePiece();
  }
  return FilePiece{{static_cast<const char*>(bytes), size}, static_cast<uint64_t>(offset)};
}

}  // namespace redoubt::image
