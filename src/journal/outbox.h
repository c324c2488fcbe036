#pragma once

#include <functional>

#include "base/directory.h"

namespace redoubt::journal {

// The journals that a collector is to get. The journal itself is the queue: `outbox/ID.json` (its
// mark) only says how much of it has been sent.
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

  // Sends the next batch of a journal, and returns its number of records. Several processes may do
  // so at once. Delivery is at least once: a crash can repeat a batch, but never skips one.
  Result<size_t> send_next(const std::string& id, const Sender& send) const;

 private:
  const Directory& state_;
};

}  // namespace redoubt::journal
