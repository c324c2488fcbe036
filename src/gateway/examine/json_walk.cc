#include "gateway/examine/json_walk.h"

#include <optional>

#include <nlohmann/json.hpp>

#include "base/json.h"

namespace redoubt::gateway {
namespace {

constexpr size_t kMaxDepth = 256;
constexpr size_t kEscapeSize = 6;
constexpr uint64_t kFirstHighHalf = 0xd800;
constexpr uint64_t kFirstLowHalf = 0xdc00;
constexpr uint64_t kHalvesOfAKind = 0x400;

using KeyVisitor = std::function<void(std::string_view)>;

class Walker final : public nlohmann::json_sax<nlohmann::json> {
 public:
  using Kind = JsonVisit::Kind;
  Walker(const std::function<void(const JsonVisit&)>& visit, KeyVisitor see_key, JsonCopier copier)
      : visit_(visit), see_key_(std::move(see_key)), copier_(std::move(copier)) {}

  bool null() override {
    copy_token("null");
    return true;
  }
  bool boolean(bool value) override {
    copy_token(value ? "true" : "false");
    return show(value ? Kind::kOtherScalar : Kind::kFalse);
  }
  bool number_integer(number_integer_t value) override { return show_integer(value); }
  bool number_unsigned(number_unsigned_t value) override { return show_integer(value); }
  bool number_float(number_float_t /*value*/, const string_t& spelling) override {
    copy_token(spelling);
    return show(Kind::kOtherScalar);
  }
  bool string(string_t& value) override {
    if (copy_) copy_token(json_string(value));
    return show(Kind::kText, value);
  }
  bool binary(binary_t& /*value*/) override { return false; }

  bool start_object(size_t /*size*/) override {
    show(Kind::kObjectBegins);
    path_.emplace_back();
    return enter("{");
  }
  bool key(string_t& name) override {
    path_.back() = name;
    if (see_key_) see_key_(name);
    if (copy_) {
      copy_token(json_string(name) + ":");
    } else if (copier_.wants && copier_.wants(path_)) {
      copy_ = "";
      copy_depth_ = depth_;
    }
    return true;
  }
  bool end_object() override {
    path_.pop_back();
    leave("}");
    return show(Kind::kObjectEnds);
  }
  bool start_array(size_t /*size*/) override { return enter("["); }
  bool end_array() override {
    leave("]");
    return true;
  }
  bool parse_error(size_t /*place*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  bool show(Kind kind, std::string_view text = {}) {
    visit_({kind, path_, text});
    return true;
  }

  bool show_integer(auto value) {
    if (copy_) copy_token(std::to_string(value));
    return show(Kind::kOtherScalar);
  }

  bool enter(std::string_view bracket) {
    ++depth_;
    copy_token(bracket);
    return depth_ <= kMaxDepth;
  }

  void leave(std::string_view bracket) {
    --depth_;
    copy_token(bracket);
  }

  // Adds to the value that is being copied, and hands that over once it is whole.
  void copy_token(std::string_view token) {
    if (!copy_) return;
    const bool follows_value = !copy_->empty() && !contains(std::string_view("{[:"), copy_->back());
    if (follows_value && token != "}" && token != "]") *copy_ += ',';
    *copy_ += token;
    if (depth_ != copy_depth_) return;
    copier_.take(std::move(*copy_));
    copy_.reset();
  }

  const std::function<void(const JsonVisit&)>& visit_;
  KeyVisitor see_key_;
  JsonCopier copier_;
  std::optional<std::string> copy_;
  size_t copy_depth_ = 0;
  Strings path_;
  size_t depth_ = 0;
};

Result<> walk(std::string_view json, const std::function<void(const JsonVisit&)>& visit,
              KeyVisitor see_key, const JsonCopier& copier = {}) {
  const std::string mended =
      has_text(json, "\\ud") || has_text(json, "\\uD") ? without_surrogates(json) : "";
  Walker walker(visit, std::move(see_key), copier);
  // The parser would take a NUL for the end.
  if (json.find('\0') == std::string_view::npos &&
      nlohmann::json::sax_parse(mended.empty() ? json : mended, &walker))
    return {};
  return fail("it is not JSON");
}

}  // namespace

bool repeats_key(std::string_view json,
                 const std::function<std::string(std::string_view)>& watched) {
  std::vector<Strings> seen;
  bool repeats = false;
  const auto visit = [&](const JsonVisit& value) {
    if (value.kind == JsonVisit::Kind::kObjectBegins) seen.emplace_back();
    if (value.kind == JsonVisit::Kind::kObjectEnds) seen.pop_back();
  };
  const auto see_key = [&](std::string_view key) {
    std::string name = watched(key);
    if (name.empty() || repeats) return;
    repeats = contains(seen.back(), name);
    seen.back().push_back(std::move(name));
  };
  return !walk(json, visit, see_key) || repeats;
}

std::string without_surrogates(std::string_view json) {
  std::string text(json);
  const auto has_half = [&](size_t at, uint64_t first) {
    if (at + kEscapeSize > json.size() || json.substr(at, 2) != "\\u") return false;
    return parse_unsigned(json.substr(at + 2, 4), 16).value_or(0) - first < kHalvesOfAKind;
  };
  for (size_t at = 0; (at = json.find('\\', at)) != std::string::npos; at += 2) {
    if (has_half(at, kFirstHighHalf) && has_half(at + kEscapeSize, kFirstLowHalf)) {
      at += kEscapeSize;
    } else if (has_half(at, kFirstHighHalf) || has_half(at, kFirstLowHalf)) {
      text.replace(at + 2, 4, "fffd");
    }
  }
  return text;
}

Result<> walk_json(std::string_view json, const std::function<void(const JsonVisit&)>& visit) {
  return walk(json, visit, nullptr);
}

Result<> walk_json(std::string_view json, const std::function<void(const JsonVisit&)>& visit,
                   const JsonCopier& copier) {
  return walk(json, visit, nullptr, copier);
}

}  // namespace redoubt::gateway
