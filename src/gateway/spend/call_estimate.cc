#include "gateway/spend/call_estimate.h"

#include <algorithm>

#include "gateway/examine/json_walk.h"
#include "gateway/examine/tool_calls.h"
#include "net/request_target.h"

namespace redoubt::gateway {
namespace {

using policy::ModelApi;

// Keys are compared in lower case and without "_", as some servers do. Arrays add nothing to a
// path.

// Each names something that the provider has stored, or a file whose size says nothing of its
// tokens.
constexpr std::string_view kStoredInputKeys[] = {"previousresponseid",
                                                 "conversation",
                                                 "cachedcontent",
                                                 "fileid",
                                                 "fileuri",
                                                 "fileurl",
                                                 "filedata"};
constexpr std::string_view kStoredInputPaths[] = {"prompt/id", "conversation/id"};
constexpr std::string_view kStoredInputTypes[] = {"item_reference", "document", "input_audio",
                                                  "video_url"};
// OpenAI's places for an image, where a data URL is never read as text.
constexpr std::string_view kImageUrlPaths[] = {"input/content/imageurl", "input/output/imageurl",
                                               "messages/content/imageurl/url"};
constexpr std::string_view kClientToolPrefixes[] = {
    "function", "custom",  "namespace", "bash_",       "text_editor_",
    "computer", "memory_", "shell",     "local_shell", "apply_patch"};
constexpr std::string_view kProviderToolKeys[] = {"googlesearch", "urlcontext", "codeexecution",
                                                  "filesearch"};
constexpr std::string_view kAnswerCountPaths[] = {"n", "bestof", "generationconfig/candidatecount"};
constexpr uint64_t kMostAnswers = 4096;

// Only in the API's own spelling, since a server may ignore any other.
Strings answer_limit_paths(ModelApi api) {
  switch (api) {
    case ModelApi::kMessages:
      return {"max_tokens"};
    case ModelApi::kCompletions:
      return {"max_tokens", "max_completion_tokens"};
    case ModelApi::kResponses:
      return {"max_output_tokens"};
    case ModelApi::kGemini:
      return {"generationConfig/maxOutputTokens", "generation_config/max_output_tokens"};
    case ModelApi::kOllama:
      return {"options/num_predict"};
    case ModelApi::kConverse:
      return {"inferenceConfig/maxTokens"};
    default:
      return {};
  }
}

std::string loose_key(std::string_view key) {
  constexpr size_t kLongestKey = 64;
  return replace_all(lower_case(key.substr(0, kLongestKey)), "_", "");
}

// Empty for one that is too deep to matter, or has a "/" in a key.
std::string joined_path(const Strings& path) {
  constexpr size_t kDeepest = 4;
  const auto is_odd = [](const std::string& key) { return key.size() > 32 || has_text(key, "/"); };
  return path.size() > kDeepest || std::ranges::any_of(path, is_odd) ? "" : join(path, "/");
}

// How many tokens the answers to a call may have.
class AnswerLimit {
 public:
  explicit AnswerLimit(ModelApi api) : paths_(answer_limit_paths(api)) {}

  // True if its value is to be given to take_number.
  bool see_key(const Strings& path) {
    if (path.size() > 2) return false;
    const std::string joined = joined_path(path);
    const std::string loose = loose_key(joined);
    const auto is_limit = [&](const std::string& limit) { return loose_key(limit) == loose; };
    const auto is_beneath = [&](const std::string& limit) {
      return loose_key(limit).starts_with(loose + "/");
    };
    if (std::ranges::any_of(paths_, is_beneath)) ++parents_;
    is_stated_ = is_stated_ || contains(paths_, joined);
    is_reading_count_ = contains(kAnswerCountPaths, loose);
    return is_reading_count_ || std::ranges::any_of(paths_, is_limit);
  }

  // Of a key that is there twice, the larger counts. To some servers 0 and -1 mean no limit.
  void take_number(const std::string& json) {
    const uint64_t number = parse_unsigned(json).value_or(0);
    if (!is_reading_count_) {
      longest_ = std::max(
          longest_, number == 0 ? kLongestAnswerTokens : std::min(number, kContextWindowTokens));
    } else if (json != "null") {
      answers_ = std::max(answers_, number == 0 ? kMostAnswers : std::min(number, kMostAnswers));
    }
  }

  uint64_t tokens() const {
    // Of an object that is there twice, a server may take the one without the limit.
    const bool holds = is_stated_ && parents_ < 2;
    return answers_ * (holds ? longest_ : std::max(longest_, kLongestAnswerTokens));
  }

 private:
  Strings paths_;
  bool is_reading_count_ = false;
  bool is_stated_ = false;
  size_t parents_ = 0;
  uint64_t longest_ = 0;
  uint64_t answers_ = 1;
};

class CallReader {
 public:
  explicit CallReader(ModelApi api) : api_(api), limit_(api) {}

  Result<> read(std::string_view json) {
    const JsonTaps taps{
        .see_key = [this](const Strings& path) { see_key(path); },
        .wants_copy = [this](const Strings& path) { return limit_.see_key(path); },
        .take_copy = [this](const std::string& number) { limit_.take_number(number); }};
    return walk_json(json, [this](const JsonVisit& value) { visit(value); }, taps);
  }

  bool names_model() const { return names_model_; }

  // A token has at least one byte.
  CallEstimate estimate(size_t size) const {
    const uint64_t input = size - image_bytes_ + kPromptOverheadTokens + (images_ * kImageTokens) +
                           (has_stored_input_ ? kContextWindowTokens : 0) +
                           (has_provider_tools_ ? kProviderToolTokens : 0);
    const uint64_t output = limit_.tokens() * std::clamp<uint64_t>(prompts_, 1, kMostAnswers);
    return {.input = input,
            .output = api_ == ModelApi::kEmbeddings ? 0 : output,
            .has_provider_tools = has_provider_tools_,
            .answers_in_text = api_ != ModelApi::kEmbeddings && api_ != ModelApi::kOther};
  }

 private:
  void see_key(const Strings& path) {
    const std::string key = loose_key(path.back());
    const bool is_in_tool = path.size() >= 2 && loose_key(path[path.size() - 2]) == "tools";
    if ((is_in_tool && contains(kProviderToolKeys, key)) || key == "mcpservers")
      has_provider_tools_ = true;
    if (path.size() == 1 && key == "model") names_model_ = true;
    // An item of OpenAI's that has only an id refers to a stored one.
    if (path.size() == 2 && path[0] == "input" && key != "id" && key != "type")
      is_item_inline_ = true;
  }

  void visit(const JsonVisit& value) {
    if (value.path.empty()) return;
    if (value.kind == JsonVisit::Kind::kObjectEnds) {
      if (value.path == Strings{"input"} && !std::exchange(is_item_inline_, false))
        has_stored_input_ = true;
      return;
    }
    const std::string key = loose_key(value.path.back());
    // The older Completions API answers each prompt of a list.
    if (value.path.size() == 1 && key == "prompt") ++prompts_;
    if (key == "imageurl" || key == "images") ++images_;
    if (value.kind == JsonVisit::Kind::kText) visit_text(key, value);
  }

  void visit_text(const std::string& key, const JsonVisit& value) {
    const std::string_view text = value.text;
    const std::string path = loose_key(joined_path(value.path));
    const bool is_media = key == "mimetype";
    if ((key == "type" && text == "image") || (is_media && text.starts_with("image/"))) {
      ++images_;
    } else if (contains(kStoredInputKeys, key) || contains(kStoredInputPaths, path) ||
               (key == "type" && contains(kStoredInputTypes, text)) ||
               (is_media && !text.starts_with("text/"))) {
      has_stored_input_ = true;
    }
    if (contains(kImageUrlPaths, path) && text.starts_with("data:image/"))
      image_bytes_ += text.size();
    const auto begins_type = [&](std::string_view prefix) { return text.starts_with(prefix); };
    if ((path == "tools/type" || path.ends_with("/tools/type")) &&
        std::ranges::none_of(kClientToolPrefixes, begins_type))
      has_provider_tools_ = true;
  }

  ModelApi api_;
  AnswerLimit limit_;
  bool names_model_ = false;
  bool is_item_inline_ = false;
  bool has_stored_input_ = false;
  bool has_provider_tools_ = false;
  uint64_t images_ = 0;
  uint64_t image_bytes_ = 0;
  uint64_t prompts_ = 0;
};

// Google's APIs leave fields out of a reply on request, or send it as protobuf, where a text that
// the model repeats could pass for an event.
bool reshapes_reply(const net::MessageHead& request) {
  bool reshapes = false;
  for (const net::Header& header : request.headers) {
    reshapes = reshapes || net::is_read_as(header.name, "x-goog-fieldmask") ||
               has_text(lower_case(header.value), "x-protobuf");
  }
  net::for_each_parameter(
      cut(request.target, '?').after, [&](const std::string& name, std::string_view value) {
        reshapes = reshapes || name.ends_with("fields") || name == "$ct" ||
                   ((name == "alt" || name == "$alt") && value != "sse" && value != "json");
      });
  return reshapes;
}

// A provider charges nothing for a call that it refuses. But it may have gone on after a timeout,
// and may check a precondition only once it has the answer.
bool is_unbilled_status(int status) {
  constexpr int kMayHaveRun[] = {304, 408, 412, 499, 504, 524};
  return status >= 300 && !contains(kMayHaveRun, status);
}

// A server may ignore the limit that a call states, as Ollama does max_completion_tokens.
uint64_t most_output(const CallEstimate& estimate, const ReportedUsage& reported) {
  if (!estimate.answers_in_text) return estimate.output;
  return std::max(
      {estimate.output, reported.size, reported.is_measured ? 0 : kLongestAnswerTokens});
}

}  // namespace

bool may_name_model(const net::MessageHead& request, std::string_view start) {
  return may_be_json(start) || has_odd_charset(request.headers) ||
         request.headers.has("content-encoding");
}

std::optional<CallEstimate> estimate_call(const policy::ModelRoute& route,
                                          const net::MessageHead& request, std::string_view body) {
  if (!route.is_certain && !may_be_json(body) && !has_odd_charset(request.headers))
    return std::nullopt;
  CallReader reader(route.api);
  // Google also takes a message as an array of its fields.
  if (!reader.read(body) || (route.is_certain && trim(body).starts_with('[')))
    return kUnreadableCall;
  if (!route.is_certain && !reader.names_model()) return std::nullopt;
  CallEstimate estimate = reader.estimate(body.size());
  estimate.trusts_reply = !reshapes_reply(request);
  return estimate;
}

gateway_protocol::TokenUsage unreported_usage(const CallEstimate& estimate, int status,
                                              const ReportedUsage& reported) {
  if (is_unbilled_status(status)) return {};
  const gateway_protocol::TokenUsage& usage = reported.usage;
  const bool has_input = estimate.trusts_reply && usage.input > 0;
  if (has_input && reported.is_final) return {};
  const auto rest = [](uint64_t most, uint64_t known) { return most - std::min(most, known); };
  return {
      .input = has_input && !estimate.has_provider_tools ? 0 : rest(estimate.input, usage.input),
      .output = rest(most_output(estimate, reported), usage.output)};
}

}  // namespace redoubt::gateway
