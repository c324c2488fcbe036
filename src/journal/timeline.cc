#include "journal/timeline.h"

#include "base/unicode.h"
#include "journal/record_kinds.h"

namespace redoubt::journal {
namespace {

std::string entry(const std::string& time, std::string label, std::string_view text,
                  bool is_indented = false) {
  constexpr size_t kLabelWidth = 9;
  if (!label.empty()) label.resize(kLabelWidth, ' ');
  const std::string when = replace_all(time.substr(0, 23), "T", " ");
  return concat(printable(when), is_indented ? "    " : "  ", label, text, "\n");
}

TimelineStep describe_step(const JsonValue& record, size_t longest) {
  const RecordKind* kind = kind_of(record["type"].text());
  if (kind == nullptr) return {.text = printable(record.str())};
  std::string text = kind->describe(record);
  if (text.size() > longest) {
    const auto boundary = [&](size_t at) {
      while (at > 0 && (text[at] & 0xc0) == 0x80) --at;
      return at;
    };
    const size_t start = boundary(longest / 3);
    const size_t size = boundary(text.size() - (longest / 2)) - start;
    text.replace(start, size, concat(" [", size, " more bytes] "));
  }
  return {.label = kind->label, .text = printable(text)};
}

std::string entry(const JsonValue& record, const TimelineStep& step) {
  return entry(record["time"].text(), std::string(step.label), step.text, step.is_nested);
}

}  // namespace

std::string timeline_entry(const JsonValue& record) {
  return entry(record, describe_step(record, SIZE_MAX));
}

bool Timeline::turns_on(std::string_view type) {
  return type == "model.tool_call" || type == "net.request" || type.starts_with("sandbox.");
}

void Timeline::note(const JsonValue& record) {
  const std::string& type = record["type"].text();
  if (type == "model.tool_call") {
    model_host_ = record["host"].text();
    model_request_ = record["request"].number();
  } else if (type == "sandbox.start" || type == "sandbox.end" ||
             (type == "net.request" && record["host"].text() == model_host_ &&
              record["method"].text() == "POST")) {
    model_host_.clear();
  }
}

TimelineStep Timeline::tell(const JsonValue& record) const {
  // Agents hand their shells scripts of several pages, with the command near the end.
  constexpr size_t kLongestExec = 600;
  const std::string& type = record["type"].text();
  TimelineStep step = describe_step(record, type == "exec" ? kLongestExec : SIZE_MAX);
  const bool is_models = type.starts_with("model.") ||
                         (type == "net.response" && record["id"].number() == model_request_);
  step.is_nested = !model_host_.empty() && !is_models;
  step.is_noise =
      type == "checkpoint" || (type == "net.dns" && record["verdict"].text() == "allow");
  return step;
}

std::string Timeline::add(const JsonValue& record) {
  note(record);
  const TimelineStep step = tell(record);
  if (step.is_noise) return {};
  const std::string& type = record["type"].text();
  const std::string before = type == "sandbox.start" ? finish() : "";
  if (type == "sandbox.start" || !open_run_time_.empty()) open_run_time_ = record["time"].text();
  if (type == "sandbox.end") open_run_time_.clear();
  return before + entry(record, step);
}

std::string Timeline::finish() {
  if (open_run_time_.empty()) return {};
  return entry(std::exchange(open_run_time_, {}), "no end",
               "the run breaks off; redoubt log --verify tells why");
}

}  // namespace redoubt::journal
