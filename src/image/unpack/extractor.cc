// The extractor parses tar and writes one tree, which is its root directory. It takes layers from
// its parent until that kills it.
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

Result<> extract_archive(ipc::Channel& parent, const Directory& root, UnpackBudget& budget) {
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
  LayerWriter writer(root, budget);
  while (const auto entry = TRY(reader->next_entry())) {
    TRY(located(writer.add(*entry, [&] { return reader->next_piece(); }),
                entry->path.substr(0, 256)));
  }
  return drain(counted);
}

Result<> extract_entries(ipc::Channel& parent, const Directory& root, UnpackBudget& budget) {
  LayerWriter writer(root, budget);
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

Result<> serve_extractor(ipc::Channel& parent) {
  const BeginTree tree = TRY(parent.receive<BeginTree>());
  const Directory root(Fd(kGivenFd), tree.path);
  TRY(confine_to_tree(root));
  UnpackBudget budget(tree.most_bytes, root);
  while (true) {
    const BeginLayer layer = TRY(parent.receive<BeginLayer>());
    TRY(layer.is_archive ? extract_archive(parent, root, budget)
                         : extract_entries(parent, root, budget));
    TRY(tell(parent, LayerDone()));
  }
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
