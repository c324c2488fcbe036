#pragma once

#include <functional>

#include "base/directory.h"

namespace redoubt::journal {

// The journals that a collector is to get. Each is its own spool: `outbox/ID.json` only says how
// much of it has been taken.
class Outbox {
 public:
  // Gets one OTLP request. It fails with EFBIG where a smaller one might be taken.
  using Sender = std::function<Result<>(const std::string& request)>;

  explicit Outbox(const Directory& state) : state_(state) {}

  // Relative to the state directory.
  static std::string mark_path(const std::string& id);

  Result<> enrol(const std::string& id) const;
  bool has(const std::string& id) const;
  Result<Strings> ids() const;
  Result<bool> has_unsent(const std::string& id) const;
  std::vector<Error> find_damage() const;

  // Sends the next batch of a journal, and gives how many records that was. Several processes may
  // do so at once. A crash can make a batch go twice, and none is ever passed over.
  Result<size_t> send_next(const std::string& id, const Sender& send) const;

 private:
  const Directory& state_;
};

}  // namespace redoubt::journal
