#include "backend/microvm/boot/kernel.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "backend/microvm/boot/decompress.h"
#include "backend/microvm/requirements.h"
#include "base/directory.h"
#include "base/path.h"
#include "base/unicode.h"

namespace redoubt::backend {
namespace {

using namespace std::string_view_literals;

constexpr size_t kLargestKernel = 1024 * kMiB;
constexpr const char* kOldestVersion = "5.19";

// Places in the header of the x86 boot protocol.
constexpr size_t kSector = 512;
constexpr size_t kSetupSectorsAt = 0x1f1;
constexpr size_t kMagicAt = 0x202;
constexpr size_t kVersionAt = 0x20e;
constexpr size_t kPayloadAt = 0x248;
constexpr size_t kPayloadSizeAt = 0x24c;

std::string_view from(std::string_view bytes, size_t at) {
  return bytes.substr(std::min(at, bytes.size()));
}

template <typename Number>
size_t number_at(std::string_view bytes, size_t at) {
  Number number = 0;
  if (from(bytes, at).size() >= sizeof number) std::memcpy(&number, &bytes[at], sizeof number);
  return number;
}

bool is_compressed_image(std::string_view bytes) {
  return from(bytes, kMagicAt).starts_with("HdrS");
}

// The note of type 18 says where to enter the kernel without firmware or a decompressor.
bool has_direct_entry(std::string_view bytes) {
  return bytes.starts_with("\177ELF") && has_text(bytes, "\0\0\0\x12\0\0\0Xen\0"sv);
}

Result<std::string> read_version(const std::string& path) {
  if (!is_regular_file(path)) return fail(path + " is not a file");
  const Fd file = TRY(or_fix(open_file(path, O_RDONLY), "sudo chmod a+r " + shell_word(path)));
  std::string bytes(64 * kKiB, '\0');
  bytes.resize(TRY(read_some(file.get(), bytes.data(), bytes.size())));
  std::string_view text;
  if (is_compressed_image(bytes)) {
    text = from(bytes, kSector + number_at<uint16_t>(bytes, kVersionAt));
  } else if (bytes.starts_with("\177ELF")) {
    constexpr std::string_view kBanner = "Linux version ";
    bytes = TRY(read_file(path, kLargestKernel));
    if (has_direct_entry(bytes)) text = from(from(bytes, bytes.find(kBanner)), kBanner.size());
  }
  std::string version(cut(text.substr(0, 64), ' ').before);
  const auto is_plain = [](char byte) {
    return is_alphanumeric(byte) || contains("._+~-"sv, byte);
  };
  if (!parse_unsigned(cut(version, '.').before) || !std::ranges::all_of(version, is_plain))
    return fail(path +
                " is not a Linux kernel for x86-64: a vmlinuz, or a vmlinux with CONFIG_PVH");
  return version;
}

Result<Kernel> examine(const std::string& path) {
  Kernel kernel{.path = TRY(real_path(path))};
  kernel.version = TRY(read_version(kernel.path));
  if (strverscmp(kernel.version.c_str(), kOldestVersion) < 0) {
    return fail(concat(path, " is Linux ", kernel.version, ", and a sandbox needs ", kOldestVersion,
                       " or later"));
  }
  // As an unpacked package has them, and then as an installed one does.
  const std::string above = parent_path(parent_path(kernel.path));
  for (const std::string& top : {above, join_path(above, "usr"), std::string("/")}) {
    kernel.modules = join_path(top, "lib/modules/" + kernel.version);
    if (is_directory(kernel.modules + "/kernel")) return kernel;
  }
  kernel.modules.clear();
  return kernel;
}

// Those made for virtual machines start sooner. Among equals, the latest comes first.
Strings installed_kernels() {
  Strings paths;
  const auto names_in = [](const char* directory) {
    return Directory::open(directory)
        .and_then(&Directory::entries)
        .value_or(std::vector<DirectoryEntry>());
  };
  for (const DirectoryEntry& entry : names_in("/boot")) {
    if (entry.name.starts_with("vmlinuz-")) paths.push_back("/boot/" + entry.name);
  }
  for (const DirectoryEntry& entry : names_in("/lib/modules")) {
    if (std::string path = concat("/lib/modules/", entry.name, "/vmlinuz"); file_status(path))
      paths.push_back(std::move(path));
  }
  std::ranges::sort(paths, [](const std::string& left, const std::string& right) {
    return strverscmp(left.c_str(), right.c_str()) > 0;
  });
  std::ranges::stable_partition(paths, [](const auto& path) { return has_text(path, "-cloud"); });
  return paths;
}

}  // namespace

Result<Kernel> find_kernel(const std::string& named) {
  if (!named.empty()) {
    return or_fix(located(examine(named), "--kernel"),
                  "name a kernel such as /boot/vmlinuz-VERSION, or leave --kernel out");
  }
  std::optional<Error> first;
  for (const std::string& path : installed_kernels()) {
    auto kernel = examine(path);
    if (kernel && !kernel->modules.empty()) return kernel;
    if (!kernel && !first) first = kernel.error();
  }
  const std::string lack = "the microVM has no kernel to boot: ";
  return or_fix<Kernel>(first ? fail(lack + first->message, first->fix)
                              : fail(lack + "there is none in /boot, with its modules"),
                        install_command(Package::kKernel) + ", or name one with --kernel");
}

Result<std::string> read_bootable(const Kernel& kernel) {
  std::string bytes = TRY(read_file(kernel.path, kLargestKernel));
  if (!is_compressed_image(bytes)) return bytes;
  const size_t body = (number_at<uint8_t>(bytes, kSetupSectorsAt) + 1) * kSector;
  const std::string_view payload = from(bytes, body + number_at<uint32_t>(bytes, kPayloadAt));
  const size_t size = number_at<uint32_t>(bytes, kPayloadSizeAt);
  if (payload.size() < size) return fail(kernel.path + " is cut short", "install it again");
  auto plain = decompress_kernel_file(payload.substr(0, size));
  if (!plain && plain.error().errno_value != ENOTSUP)
    return or_fix(located(std::move(plain), kernel.path), "install it again");
  return plain && has_direct_entry(*plain) ? std::move(*plain) : std::move(bytes);
}

}  // namespace redoubt::backend
