// The extractor parses tar and writes one tree, which is its root directory. It takes one layer
// from its parent, which then kills it.
#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "confine/worker.h"
#include "image/unpack/archive_reader.h"
#include "image/unpack/layer_writer.h"
#include "image/unpack/protocol.h"
#include "image/unpack/workers.h"

namespace redoubt::image {
namespace {

// The most that may lie between two files: headers, attributes, and the padding at the end.
constexpr uint64_t kLongestGap = 16 * kMiB;

ByteSource receive_bytes(ipc::Channel& parent) {
  return [&parent, piece = Bytes(), has_ended = false]() mutable -> Result<std::string_view> {
    if (!has_ended) piece = TRY(parent.receive<Bytes>());
    has_ended = piece.bytes.empty();
    return std::string_view(piece.bytes);
  };
}

Result<> write_archive(ipc::Channel& parent, LayerWriter& writer, UnpackBudget& budget) {
  const ByteSource received = receive_bytes(parent);
  uint64_t read = 0;
  const uint64_t spent_before = budget.spent();
  const ByteSource counted = [&]() -> Result<std::string_view> {
    const std::string_view piece = TRY(received());
    read += piece.size();
    // What never becomes a file can be a bomb too.
    const uint64_t unpaid = read - std::min(read, budget.spent() - spent_before + kLongestGap);
    TRY(budget.spend(unpaid));
    return piece;
  };
  const auto reader = TRY(ArchiveReader::open(ArchiveReader::Format::kTar, counted));
  while (const auto entry = TRY(reader->next_entry())) {
    TRY(located(writer.add(*entry, [&] { return reader->next_piece(); }),
                entry->path.substr(0, 256)));
  }
  return drain(counted);
}

Result<> write_entries(ipc::Channel& parent, LayerWriter& writer) {
  while (true) {
    const ipc::Frame frame = TRY(parent.receive_frame());
    if (frame.type == LayerDone::kType) return {};
    const LayerEntry entry = TRY(ipc::decode<NextEntry>(frame)).entry;
    const ByteSource received = receive_bytes(parent);
    uint64_t offset = 0;
    const FileContent content = [&]() -> Result<FilePiece> {
      const std::string_view bytes = TRY(received());
      return FilePiece{bytes, std::exchange(offset, offset + bytes.size())};
    };
    TRY(located(writer.add(entry, content), entry.path));
    // The writer does not read a whiteout.
    if (entry.kind == LayerEntry::Kind::kFile) TRY(drain(received));
  }
}

LowerFiles ask_parent(ipc::Channel& channel) {
  return {.find = [&channel](const std::string& path) -> Result<std::optional<LayerEntry>> {
            TRY(tell(channel, AskLower{.path = path}));
            return TRY(channel.receive<LowerEntry>()).entry;
          },
          .read = [&channel](const std::string& path, uint64_t offset) -> Result<std::string> {
            TRY(tell(channel, AskLower{path, offset}));
            return TRY(channel.receive<Bytes>()).bytes;
          }};
}

// In pieces that fit in a frame, however long their paths are.
Result<> send_marks(const ipc::Channel& parent, LayerMarks marks) {
  const auto take_some = [](auto& from, auto& to) {
    constexpr size_t kAtOnce = 1000;
    while (!from.empty() && to.size() < kAtOnce) to.insert(from.extract(from.begin()));
  };
  while (!marks.owners.empty() || !marks.hidden.empty() || !marks.cleared.empty()) {
    Marks some;
    take_some(marks.owners, some.marks.owners);
    take_some(marks.hidden, some.marks.hidden);
    take_some(marks.cleared, some.marks.cleared);
    TRY(tell(parent, some));
  }
  return {};
}

Result<> serve_extractor(ipc::Channel& parent) {
  const BeginLayer layer = TRY(parent.receive<BeginLayer>());
  const Directory root(Fd(kGivenFd), layer.path);
  TRY(confine_to_tree(root));
  UnpackBudget budget(layer.most_bytes, root, layer.spent);
  ipc::Channel lower{Fd(kLowerFd)};
  LayerWriter writer(root, layer.has_lower ? ask_parent(lower) : LowerFiles::of({}), budget);
  TRY(layer.is_archive ? write_archive(parent, writer, budget) : write_entries(parent, writer));
  TRY(send_marks(parent, writer.finish()));
  return tell(parent, LayerDone{budget.spent()});
}

}  // namespace

// Landlock does not confine chmod, utimensat or stat. chroot does, and the process then loses the
// capability and the calls that would let it leave.
Result<> confine_to_tree(const Directory& root) {
  // This reads /proc.
  TRY(confine::limit_memory_growth(kWorkerMemory));
  // These are /dev/null, whose mode root could change.
  TRY(check(close_range(STDIN_FILENO, STDERR_FILENO, 0), "cannot close descriptors"));
  TRY(check(fchdir(root.fd()), "cannot enter ", root.path()));
  // All but root get CAP_SYS_CHROOT from a user namespace.
  if (chroot(".") < 0 && (unshare(CLONE_NEWUSER) < 0 || chroot(".") < 0))
    return or_fix<void>(fail_errno("cannot confine the extractor"), "run redoubt doctor");
  return confine::confine_worker(
      {.filter = confine::SyscallFilter::kUnpack,
       .paths = {{.path = "/", .access = confine::PathAccess::kEverything}}});
}

int run_extractor() {
  return run_worker("redoubt-extract", serve_extractor);
}

}  // namespace redoubt::image
