#pragma once

#include <functional>

#include "backend/microvm/boot/kernel.h"
#include "base/directory.h"

namespace redoubt::backend {

// Files that are made once for many microVMs, in the state directory. Any may be deleted.
class BootCache {
 public:
  static Result<BootCache> open(const Directory& state);
  static std::vector<Error> find_damage(const Directory& state);

  // Each gives a path.
  Result<std::string> kernel(const Kernel& kernel) const;
  Result<std::string> initramfs(const Kernel& kernel, bool for_disk) const;
  Result<std::string> relay_program() const;

  // The file for `key`, which `make` writes to the path that it is given if there is none yet.
  using Maker = std::function<Result<>(const std::string& path)>;
  Result<std::string> obtain(std::string_view kind, std::string_view key, const Maker& make) const;

 private:
  Result<std::string> obtain_bytes(std::string_view kind, std::string_view key,
                                   const std::function<Result<std::string>()>& make) const;
  void remove_unused() const;

  Directory directory_;
};

}  // namespace redoubt::backend
