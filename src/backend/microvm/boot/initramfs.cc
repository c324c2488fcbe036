#include "backend/microvm/boot/initramfs.h"

#include <dirent.h>

#include <array>
#include <cstdio>
#include <map>
#include <set>

#include "backend/microvm/boot/decompress.h"
#include "base/directory.h"
#include "base/path.h"

namespace redoubt::backend {
namespace {

using namespace std::string_view_literals;

// One that has no file is taken to be built in. If it is not, the guest says what it cannot do.
constexpr std::pair<const char*, const char*> kModules[] = {
    {"boot", "virtio_mmio virtio_console fuse nfnetlink"},
    {"network", "crc32c_generic nf_tables nft_chain_nat nft_nat"},
    {"disk", "virtio_blk crc32c_generic ext4 overlay"}};

class Archive {
 public:
  void add(const std::string& name, mode_t mode, std::string_view content = {}) {
    bytes_ += "070701";
    for (const size_t field : std::array<size_t, 13>{++inode_, mode, 0, 0, 1, 0, content.size(), 0,
                                                     0, 0, 0, name.size() + 1, 0}) {
      std::array<char, 17> digits{};
      ignore_failure(std::snprintf(digits.data(), digits.size(), "%08zx", field));
      bytes_ += digits.data();
    }
    for (const std::string_view part : {std::string_view(name.c_str(), name.size() + 1), content}) {
      bytes_ += part;
      bytes_.resize((bytes_.size() + 3) / 4 * 4);
    }
  }

  std::string finish() {
    add("TRAILER!!!", 0);
    return std::move(bytes_);
  }

 private:
  std::string bytes_;
  size_t inode_ = 0;
};

using ModuleFiles = std::map<std::string, std::string>;  // by name, spelled with underscores

std::string module_name(std::string_view text) {
  return replace_all(std::string(cut(text, '.').before), "-", "_");
}

// An unpacked package has no modules.dep, so the tree is listed, and the modules themselves asked.
Result<> list_modules(const Directory& directory, ModuleFiles& files) {
  for (const DirectoryEntry& entry : TRY(directory.entries())) {
    if (entry.type == DT_DIR) {
      TRY(list_modules(TRY(directory.subdirectory(entry.name)), files));
    } else if (has_text(entry.name, ".ko")) {
      files[module_name(entry.name)] = directory.path_of(entry.name);
    }
  }
  return {};
}

Strings dependencies_of(std::string_view module) {
  constexpr std::string_view kKey = "\0depends="sv;
  const size_t at = module.find(kKey);
  return at == std::string_view::npos
             ? Strings()
             : split(cut(module.substr(at + kKey.size()), '\0').before, ',');
}

class ModuleGroup {
 public:
  ModuleGroup(Archive& archive, const ModuleFiles& files, std::string directory)
      : archive_(archive), files_(files), directory_(std::move(directory)) {
    archive_.add(directory_, S_IFDIR | 0755);
  }

  Result<> add(const std::string& name) {
    const auto file = files_.find(name);
    if (file == files_.end() || !seen_.insert(name).second) return {};
    std::string bytes = TRY(read_file(file->second, 256 * kMiB));
    if (!file->second.ends_with(".ko"))
      bytes = TRY(located(decompress_kernel_file(bytes), file->second));
    for (const std::string& needed : dependencies_of(bytes)) TRY(add(module_name(needed)));
    archive_.add(concat(directory_, "/", ++number_, "-", name), S_IFREG | 0600, bytes);
    return {};
  }

 private:
  Archive& archive_;
  const ModuleFiles& files_;
  std::string directory_;
  std::set<std::string> seen_;
  int number_ = 100;  // of equal length, they sort as text
};

}  // namespace

Result<std::string> make_initramfs(const Kernel& kernel, std::string_view program, bool for_disk) {
  ModuleFiles files;
  if (!kernel.modules.empty())
    TRY(list_modules(TRY(Directory::open(join_path(kernel.modules, "kernel"))), files));
  Archive archive;
  archive.add("init", S_IFREG | 0700, program);
  archive.add("modules", S_IFDIR | 0755);
  for (const auto& [purpose, names] : kModules) {
    if (purpose == "disk"sv && !for_disk) continue;
    ModuleGroup group(archive, files, concat("modules/", purpose));
    for (const std::string& name : split(names, ' ')) TRY(group.add(name));
  }
  return archive.finish();
}

}  // namespace redoubt::backend
