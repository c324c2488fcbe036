#pragma once

#include <functional>
#include <string>

#include "base/directory.h"

namespace redoubt::store {

// Remembers, in the state directory, facts about the host that are slow to work out at every start.
// Losing them costs only time.
class FactCache {
 public:
  explicit FactCache(const Directory& state) : state_(state) {}

  // What `work_out` last gave for this topic, if `inputs` were the same then. A failure gives no
  // words, and is not remembered.
  Strings get(std::string_view topic, std::string_view inputs,
              const std::function<Result<Strings>()>& work_out) const;

  // An input that changes whenever the file does, or a directory's list of entries.
  static std::string stamp(const std::string& path);

 private:
  const Directory& state_;
};

}  // namespace redoubt::store
