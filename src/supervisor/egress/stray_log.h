#pragma once

#include <set>

#include "base/event_loop.h"
#include "base/fd.h"
#include "ipc/gateway_records.h"

namespace redoubt::supervisor {

// Records a sandbox's attempts to reach IP addresses directly, once for each address and port. They
// have failed already, so nothing here is a decision.
class StrayLog {
 public:
  using Record = std::function<void(const gateway_protocol::FlowJudged&)>;
  StrayLog(EventLoop& loop, std::vector<Fd> watchers, Record record);

  // Records those that have not been read yet.
  void drain();

 private:
  EventLoop& loop_;
  std::vector<Fd> watchers_;
  Record record_;
  std::set<std::string> seen_;
};

}  // namespace redoubt::supervisor
