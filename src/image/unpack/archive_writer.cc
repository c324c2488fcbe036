#include "image/unpack/archive_writer.h"

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include "base/path.h"
#include "image/rooted_path.h"

namespace redoubt::image {
namespace {

using EntryKind = LayerEntry::Kind;

mode_t type_of(EntryKind kind) {
  if (kind == EntryKind::kDirectory) return AE_IFDIR;
  return kind == EntryKind::kLink ? AE_IFLNK : AE_IFREG;
}

Result<> add_beneath(ArchiveWriter& writer, const LayerStack& tree, const std::string& path,
                     const std::string& prefix, const EntryFilter& filter) {
  if (split(path, '/').size() > kMaxImageDepth)
    return fail(concat(path, " lies more than ", kMaxImageDepth, " directories deep"));
  for (const std::string& name : TRY(tree.names())) {
    const auto found = TRY(tree.find(name));
    if (!found || found->entry.kind == EntryKind::kSpecial) continue;
    LayerEntry entry = found->entry;
    entry.path = join_path(path, name);
    if (filter && !TRY(filter(entry))) continue;
    entry.path = join_path(prefix, entry.path);
    TRY(writer.add_found(tree, *found, std::move(entry)));
    if (found->entry.kind == EntryKind::kDirectory)
      TRY(add_beneath(writer, TRY(tree.subdirectory(name)), join_path(path, name), prefix, filter));
  }
  return {};
}

}  // namespace

ArchiveWriter::ArchiveWriter(ByteSink sink)
    : sink_(std::move(sink)), archive_(archive_write_new()) {}

ArchiveWriter::~ArchiveWriter() {
  // Otherwise it would fill up a file that was left unfinished.
  if (archive_ != nullptr) archive_write_fail(archive_);
  archive_write_free(archive_);
}

Result<std::unique_ptr<ArchiveWriter>> ArchiveWriter::open(int fd, Compression compression) {
  return open(TRY(compress(compression, std::bind_front(write_all, fd))));
}

Result<std::unique_ptr<ArchiveWriter>> ArchiveWriter::open(ByteSink sink) {
  std::unique_ptr<ArchiveWriter> writer(new ArchiveWriter(std::move(sink)));
  archive* handle = writer->archive_;
  if (handle == nullptr) return fail_with_errno(ENOMEM, "cannot write an archive");
  const auto write = [](archive*, void* data, const void* bytes, size_t size) -> la_ssize_t {
    auto& self = *static_cast<ArchiveWriter*>(data);
    if (size > 0) self.written_ = self.sink_({static_cast<const char*>(bytes), size});
    return self.written_ ? static_cast<la_ssize_t>(size) : ARCHIVE_FATAL;
  };
  // pax keeps times to the nanosecond, which build tools go by. BINARY keeps names as they are.
  if (archive_write_set_format_pax(handle) != ARCHIVE_OK ||
      archive_write_set_format_option(handle, "pax", "hdrcharset", "BINARY") != ARCHIVE_OK ||
      archive_write_set_bytes_per_block(handle, 64 * kKiB) != ARCHIVE_OK ||
      archive_write_set_bytes_in_last_block(handle, 1) != ARCHIVE_OK ||
      archive_write_open(handle, writer.get(), nullptr, write, nullptr) != ARCHIVE_OK) {
    return writer->failure();
  }
  return writer;
}

Failure ArchiveWriter::failure() const {
  if (!written_) return Failure(written_.error());
  const char* cause = archive_error_string(archive_);
  return fail(concat("cannot write an archive: ", cause != nullptr ? cause : "it is refused"));
}

Result<> ArchiveWriter::add_header(const LayerEntry& entry) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header(archive_entry_new(),
                                                                        archive_entry_free);
  archive_entry* raw = header.get();
  archive_entry_copy_pathname(raw, entry.path.c_str());
  archive_entry_set_mode(raw, type_of(entry.kind) | (entry.mode & 07777));
  archive_entry_set_uid(raw, entry.uid);
  archive_entry_set_gid(raw, entry.gid);
  archive_entry_set_mtime(raw, entry.modified.tv_sec, entry.modified.tv_nsec);
  archive_entry_set_size(raw,
                         entry.kind == EntryKind::kFile ? static_cast<la_int64_t>(entry.size) : 0);
  if (entry.kind == EntryKind::kLink) archive_entry_copy_symlink(raw, entry.target.c_str());
  if (entry.kind == EntryKind::kHardLink) archive_entry_copy_hardlink(raw, entry.target.c_str());
  if (archive_write_header(archive_, raw) < ARCHIVE_WARN) return failure();
  return {};
}

Result<> ArchiveWriter::add_bytes(std::string_view bytes) {
  if (!bytes.empty() && archive_write_data(archive_, bytes.data(), bytes.size()) < 0)
    return failure();
  return {};
}

Result<> ArchiveWriter::add(LayerEntry entry, std::string_view content) {
  entry.size = content.size();
  TRY(add_header(entry));
  return add_bytes(content);
}

Result<> ArchiveWriter::add_file(const LayerEntry& entry, int fd) {
  TRY(add_header(entry));
  for (uint64_t done = 0; done < entry.size;) {
    const ssize_t size =
        pread(fd, buffer_.data(), std::min<uint64_t>(buffer_.size(), entry.size - done),
              static_cast<off_t>(done));
    TRY(check(size, "cannot read ", entry.path));
    if (size == 0) return fail(entry.path + " changed while it was read", "try again");
    TRY(add_bytes({buffer_.data(), static_cast<size_t>(size)}));
    done += size;
  }
  return {};
}

Result<> ArchiveWriter::add_pieces(const LayerEntry& entry, const FileContent& content) {
  TRY(add_header(entry));
  for (uint64_t done = 0; done < entry.size;) {
    const FilePiece piece = TRY(content());
    const uint64_t start = piece.bytes.empty() ? entry.size : std::min(piece.offset, entry.size);
    while (done < start) {
      const std::string zeros(std::min<uint64_t>(buffer_.size(), start - done), '\0');
      TRY(add_bytes(zeros));
      done += zeros.size();
    }
    TRY(add_bytes(piece.bytes));
    done += piece.bytes.size();
  }
  return {};
}

Result<> ArchiveWriter::add_found(const LayerStack& stack, const LayerStack::Found& found,
                                  LayerEntry entry) {
  if (entry.kind != EntryKind::kFile) return add_header(entry);
  if (found.status.st_nlink > 1) {
    const auto [first, is_new] =
        linked_.try_emplace({found.status.st_dev, found.status.st_ino}, entry.path);
    if (!is_new) {
      entry.kind = EntryKind::kHardLink;
      entry.target = first->second;
      return add_header(entry);
    }
  }
  return add_file(entry, TRY(stack.open_regular(found.entry.path)).get());
}

Result<> ArchiveWriter::add_whiteout(const std::string& path) {
  return add_header(
      {.kind = EntryKind::kFile, .path = join_path(parent_path(path), ".wh." + base_name(path))});
}

Result<> ArchiveWriter::finish() {
  if (archive_write_close(archive_) != ARCHIVE_OK || !written_) return failure();
  return sink_({});
}

Result<> add_tree(ArchiveWriter& writer, const LayerStack& tree, const std::string& prefix,
                  const EntryFilter& filter) {
  return add_beneath(writer, tree, "", prefix, filter);
}

}  // namespace redoubt::image
