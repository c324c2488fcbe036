#pragma once

#include <map>
#include <set>

#include "gateway/observe/json_nesting.h"
#include "ipc/gateway_records.h"

namespace redoubt::gateway {

struct ModelCall {
  std::string id;
  std::string tool;
  std::string arguments;
  bool is_cut = false;
  JsonNesting nesting;
  // What stands for the arguments if none come.
  std::string default_arguments;

  void add_arguments(std::string_view more);
};

// All the usage that one reply has reported.
struct ReportedUsage {
  gateway_protocol::TokenUsage usage;
  bool is_final = false;    // the reply has counted its output, was read whole, and has ended
  uint64_t size = 0;        // of the body, decoded
  bool is_measured = true;  // false where it was not read on, and may be larger
};

// What is known so far of a model's reply, whichever API it speaks, and the events that this makes.
class ReplyNotes {
 public:
  static constexpr size_t kMaxOpenCalls = 256;

  // An empty name changes nothing.
  void set_model(std::string_view api, std::string_view model);

  // Calls whose arguments are still coming, each at its place in the reply.
  ModelCall* find_call(const std::string& place);
  // Closes any call that was at that place.
  ModelCall& open_call(const std::string& place, std::string_view id, std::string_view tool);
  void close_call(const std::string& place);
  // All whose places begin so. One that breaks off in its arguments is marked as cut.
  void close_calls(std::string_view prefix);
  void drop_call(const std::string& place);
  // With `once`, one that has been told already, in the same words, is passed over.
  void tell_call(std::string_view id, std::string_view tool, std::string_view arguments,
                 bool once = false);

  // APIs give running totals.
  void count(const gateway_protocol::TokenUsage& usage, bool has_output);
  // The model has finished, whether or not the rest of the reply is read.
  void note_end() { has_ended_ = true; }
  // Tells the calls that are still open, and the usage. Another answer may follow.
  void end_answer();
  // Only the first reason is told.
  void tell_unread(std::string reason);

  std::vector<gateway_protocol::ModelEvent> take_events() { return std::exchange(events_, {}); }
  // Of the answers that have ended.
  ReportedUsage reported() const {
    return {total_, has_output_count_ && has_ended_ && !has_unread_};
  }
  size_t buffered() const;

 private:
  gateway_protocol::ModelEvent& add_event(gateway_protocol::ModelEvent::Kind kind);
  void tell(ModelCall call);

  std::string api_;
  std::string model_;
  std::map<std::string, ModelCall> open_calls_;
  std::set<std::string> told_;
  gateway_protocol::TokenUsage usage_;
  gateway_protocol::TokenUsage total_;
  bool has_output_count_ = false;
  bool has_ended_ = false;
  bool has_unread_ = false;
  std::vector<gateway_protocol::ModelEvent> events_;
};

}  // namespace redoubt::gateway
