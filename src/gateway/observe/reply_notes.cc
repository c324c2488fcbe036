#include "gateway/observe/reply_notes.h"

#include <algorithm>

#include "base/crypto.h"

namespace redoubt::gateway {
namespace {

using namespace gateway_protocol;

constexpr size_t kMaxRemembered = 1024;

std::string clipped(std::string_view name) {
  return std::string(name.substr(0, kMaxModelNameSize));
}

}  // namespace

void ModelCall::add_arguments(std::string_view more) {
  const size_t room = kMaxToolArgumentsSize - arguments.size();
  is_cut = is_cut || more.size() > room;
  arguments += more.substr(0, room);
  for (const char byte : more) nesting.take(byte);
}

void ReplyNotes::set_model(std::string_view api, std::string_view model) {
  api_ = api;
  if (!model.empty()) model_ = clipped(model);
}

ModelCall* ReplyNotes::find_call(const std::string& place) {
  const auto found = open_calls_.find(clipped(place));
  return found == open_calls_.end() ? nullptr : &found->second;
}

ModelCall& ReplyNotes::open_call(const std::string& place, std::string_view id,
                                 std::string_view tool) {
  close_call(place);
  if (open_calls_.size() == kMaxOpenCalls) {
    auto first = open_calls_.extract(open_calls_.begin());
    first.mapped().is_cut = true;
    tell(std::move(first.mapped()));
  }
  return open_calls_[clipped(place)] = {.id = clipped(id), .tool = clipped(tool)};
}

void ReplyNotes::close_call(const std::string& place) {
  if (auto call = open_calls_.extract(clipped(place))) tell(std::move(call.mapped()));
}

void ReplyNotes::close_calls(std::string_view prefix) {
  for (auto next = open_calls_.begin(); next != open_calls_.end();) {
    const auto place = next++;
    if (!place->first.starts_with(prefix)) continue;
    ModelCall call = std::move(open_calls_.extract(place).mapped());
    call.is_cut = call.is_cut || call.nesting.is_open();
    tell(std::move(call));
  }
}

void ReplyNotes::drop_call(const std::string& place) {
  open_calls_.erase(clipped(place));
}

void ReplyNotes::tell_call(std::string_view id, std::string_view tool, std::string_view arguments,
                           bool once) {
  if (once) {
    if (told_.size() == kMaxRemembered) told_.clear();
    if (!told_.insert(sha256_hex(concat(id.size(), " ", tool.size(), " ", id, tool, arguments)))
             .second)
      return;
  }
  ModelCall call{.id = clipped(id), .tool = clipped(tool)};
  call.add_arguments(arguments);
  tell(std::move(call));
}

void ReplyNotes::tell(ModelCall call) {
  if (call.arguments.empty()) call.add_arguments(call.default_arguments);
  ModelEvent& event = add_event(ModelEvent::Kind::kToolCall);
  event.call_id = std::move(call.id);
  event.tool = clipped(call.tool);
  event.arguments = std::move(call.arguments);
  event.is_cut = call.is_cut;
}

void ReplyNotes::count(const TokenUsage& usage, bool has_output) {
  has_output_count_ = has_output_count_ || has_output;
  for (const auto part : {&TokenUsage::input, &TokenUsage::cached, &TokenUsage::output})
    usage_.*part = std::max(usage_.*part, usage.*part);
}

void ReplyNotes::end_answer() {
  close_calls("");
  if (usage_.input > 0 || usage_.output > 0) add_event(ModelEvent::Kind::kUsage).usage = usage_;
  for (const auto part : {&TokenUsage::input, &TokenUsage::cached, &TokenUsage::output})
    total_.*part += std::exchange(usage_.*part, 0);
  told_.clear();
}

void ReplyNotes::tell_unread(std::string reason) {
  if (!std::exchange(has_unread_, true))
    add_event(ModelEvent::Kind::kUnread).reason = std::move(reason);
}

ModelEvent& ReplyNotes::add_event(ModelEvent::Kind kind) {
  return events_.emplace_back(ModelEvent{.kind = kind, .api = api_, .model = model_});
}

size_t ReplyNotes::buffered() const {
  size_t size = 0;
  for (const auto& [place, call] : open_calls_)
    size += call.arguments.capacity() + call.default_arguments.capacity();
  return size;
}

}  // namespace redoubt::gateway
