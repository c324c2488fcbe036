#pragma once

#include "base/json.h"
#include "ipc/gateway_records.h"

namespace redoubt::journal {

struct ModelRecord {
  std::string_view type;
  JsonObject fields;
};

// Fails on anything that a sound gateway would not send.
Result<ModelRecord> model_record(const gateway_protocol::ModelEvent& event);

}  // namespace redoubt::journal
