#include "gateway/examine/json_walk.h"

#include <optional>

#include "base/json_parser.h"
#include "base/json_writer.h"

namespace redoubt::gateway {
namespace {

constexpr size_t kMaxDepth = 256;

class Walker final : public JsonHandler {
 public:
  using Kind = JsonVisit::Kind;
  using Type = JsonValue::Type;
  Walker(const std::function<void(const JsonVisit&)>& visit, const JsonTaps& taps)
      : visit_(visit), taps_(taps) {}

  void key(std::string_view name) override {
    path_.back() = name;
    if (taps_.see_key) taps_.see_key(path_);
    if (copy_) {
      copy_->key(name);
    } else if (taps_.wants_copy && taps_.wants_copy(path_)) {
      copy_.emplace(JsonStyle());
    }
  }

  void scalar(Type type, std::string_view text) override {
    if (copy_) copy_->scalar(type, text);
    hand_over_copy();
    if (type == Type::kText) {
      visit_({Kind::kText, path_, text});
    } else if (type != Type::kNull) {
      visit_({text == "false" ? Kind::kFalse : Kind::kOtherScalar, path_, {}});
    }
  }

  void open(Type type) override {
    if (copy_) copy_->open(type);
    if (type != Type::kObject) return;
    visit_({Kind::kObjectBegins, path_, {}});
    path_.emplace_back();
  }

  void close(Type type) override {
    if (copy_) copy_->close(type);
    hand_over_copy();
    if (type != Type::kObject) return;
    path_.pop_back();
    visit_({Kind::kObjectEnds, path_, {}});
  }

 private:
  void hand_over_copy() {
    if (!copy_ || !copy_->is_complete()) return;
    taps_.take_copy(copy_->take());
    copy_.reset();
  }

  const std::function<void(const JsonVisit&)>& visit_;
  const JsonTaps& taps_;
  std::optional<JsonWriter> copy_;
  Strings path_;
};

}  // namespace

Result<> walk_json(std::string_view json, const std::function<void(const JsonVisit&)>& visit,
                   const JsonTaps& taps) {
  Walker walker(visit, taps);
  JsonParser parser(json, {.form = JsonOptions::Form::kAsWritten,
                           .strings = JsonStrings::kUnicode,
                           .mends_surrogates = true,
                           .max_depth = kMaxDepth,
                           .max_values = SIZE_MAX});
  if (!parser.scan(walker)) return fail("it is not JSON");
  return {};
}

}  // namespace redoubt::gateway
