#include "gateway/examine/model_call.h"

#include <algorithm>

#include "gateway/examine/json_walk.h"
#include "net/request_target.h"

namespace redoubt::gateway {
namespace {

using Kind = JsonVisit::Kind;
using Words = std::string_view;

// Keys are compared in lower case and without "_", as Google takes both spellings.

// Tools that the client runs, or that stay within the provider. Any other is taken to reach out.
constexpr Words kLocalToolPrefixes[] = {
    "function", "custom",      "namespace",        "bash_",      "text_editor_",
    "computer", "memory_",     "tool_search",      "advisor_",   "local_shell",
    "shell",    "apply_patch", "image_generation", "file_search"};
// Code that the provider runs with no network. A later version may have one, so these are exact.
constexpr Words kOfflineCodeTools[] = {"code_execution_20250522", "code_execution_20250825",
                                       "code_execution_20260120", "code_execution_20260521",
                                       "programmatic_tool_calling"};
// Google's tools have no type or name, but a key each.
constexpr Words kLocalToolKeys[] = {"functiondeclarations", "computeruse", "filesearch",
                                    "codeexecution"};
constexpr Words kReachingKeys[] = {"mcpservers",       "serverurl",       "connectorid",
                                   "urlcontext",       "googlesearch",    "googlesearchretrieval",
                                   "websearchoptions", "webhookconfig",   "callbackurl",
                                   "inputfileid",      "searchparameters"};
// Parts of the names of models that search or visit sites, at OpenAI, OpenRouter and Groq.
constexpr Words kSearchingModels[] = {"search", ":online", "sonar", "compound", "@preset/"};
// At the top of a call. Either can turn on OpenRouter's web search.
constexpr Words kOpenRouterKeys[] = {"plugins", "preset"};
// A text at one of these is fetched, and so is the "url" of an object there.
constexpr Words kSourceKeys[] = {"imageurl", "fileurl", "fileuri", "videourl",
                                 "audiourl", "gcsuri",  "uri"};
constexpr Words kSourceParents[] = {"source", "image", "file", "inputaudio"};
// Beneath these, names and shapes are the user's own. A parent is given where the key needs one.
constexpr std::pair<Words, Words> kOpaque[] = {{"tools", "inputschema"},
                                               {"tools", "inputexamples"},
                                               {"tools", "parameters"},
                                               {"tools", "outputschema"},
                                               {"function", "parameters"},
                                               {"functiondeclarations", ""},
                                               {"content", "input"},
                                               {"functioncall", "args"},
                                               {"functionresponse", "response"},
                                               {"format", "schema"},
                                               {"outputformat", "schema"},
                                               {"jsonschema", "schema"},
                                               {"generationconfig", "responseschema"},
                                               {"generationconfig", "responsejsonschema"}};
// These switch a provider's network off, which a second key of the same name could undo.
constexpr Words kSwitchKeys[] = {"settings", "externalwebaccess", "networkpolicy", "container",
                                 "type"};
constexpr Words kOwnFiles = "https://generativelanguage.googleapis.com/";
constexpr Words kLiveSearch = "a search that may open URLs (its external_web_access is not false)";
constexpr size_t kLongestName = 64;

std::string folded(std::string_view key) {
  return replace_all(lower_case(key.substr(0, kLongestName)), "_", "");
}

class FetchFinder {
 public:
  void visit(const JsonVisit& value) {
    const Strings& path = value.path;
    if (!finding_.empty() || (opaque_depth_ != 0 && path.size() > opaque_depth_)) return;
    const std::string key = path.empty() ? "" : folded(path.back());
    const std::string parent = path.size() < 2 ? "" : folded(path[path.size() - 2]);
    const auto is_here = [&](const auto& place) {
      return place.first == parent && (place.second.empty() || place.second == key);
    };
    opaque_depth_ = std::ranges::any_of(kOpaque, is_here) ? path.size() : 0;

    if (key == "tools" && value.kind == Kind::kObjectBegins) tools_.emplace_back();
    if (key == "tools" && value.kind == Kind::kObjectEnds) end_tool();
    if (key == "networkpolicy" || parent == "networkpolicy") note_network_policy(key, value);
    if (value.kind == Kind::kObjectEnds) return;
    if (path.size() == 2 && parent == "settings" && key == "externalwebaccess")
      note_search_setting(value);
    if (path.size() >= 3 && parent == "container" && key == "type" &&
        folded(path[path.size() - 3]) == "tools")
      tools_.back().has_new_container =
          path[path.size() - 2] == "container" && path.back() == "type" && value.text == "auto";
    if (parent == "tools") note_tool_member(key, value);
    if (contains(kReachingKeys, key) || (path.size() == 1 && contains(kOpenRouterKeys, key)))
      finding_ = concat("'", path.back().substr(0, kLongestName), "'");
    if (value.kind == Kind::kText) visit_text(parent, key, value.text);
  }

  const std::string& finding() const { return finding_; }
  bool is_cached_search() const { return is_cached_search_; }
  bool relies_on_switch() const { return relies_on_switch_ || is_cached_search_; }

 private:
  struct Tool {
    std::string reaching_type;
    std::string unknown_key;
    bool is_labelled = false;
    bool is_offline = false;
    bool is_online = false;
    bool has_new_container = false;
  };

  // Of a hosted container. Only {"type": "disabled"} passes.
  void note_network_policy(const std::string& key, const JsonVisit& value) {
    relies_on_switch_ = true;
    if (key == "networkpolicy" && value.kind == Kind::kObjectBegins) {
      is_network_disabled_ = false;
    } else if (value.path.back() == "type" && value.text == "disabled") {
      is_network_disabled_ = true;
    } else if (key != "networkpolicy" || value.kind != Kind::kObjectEnds || !is_network_disabled_) {
      finding_ = "a container with a network_policy";
    }
  }

  void note_search_setting(const JsonVisit& value) {
    is_cached_search_ = value.path == Strings{"settings", "external_web_access"} &&
                        (value.kind == Kind::kFalse || value.text == "cached");
    if (!is_cached_search_) finding_ = kLiveSearch;
  }

  void note_tool_member(const std::string& key, const JsonVisit& value) {
    Tool& tool = tools_.back();
    const auto begins_type = [&](Words prefix) { return value.text.starts_with(prefix); };
    if (key == "type" && std::ranges::none_of(kLocalToolPrefixes, begins_type) &&
        !contains(kOfflineCodeTools, value.text)) {
      // Two types are one too many to be sure which counts.
      tool.is_online = tool.is_online || !tool.reaching_type.empty();
      tool.reaching_type = value.text.empty() ? "of no type" : value.text.substr(0, kLongestName);
    }
    if (key == "externalwebaccess")
      (value.kind == Kind::kFalse && value.path.back() == "external_web_access" ? tool.is_offline
                                                                                : tool.is_online) =
          true;
    tool.is_labelled = tool.is_labelled || key == "type" || key == "name";
    if (!contains(kLocalToolKeys, key))
      tool.unknown_key = value.path.back().substr(0, kLongestName);
  }

  void end_tool() {
    const Tool tool = std::move(tools_.back());
    tools_.pop_back();
    // OpenAI can search its own index without visiting any site.
    const bool is_cached_search =
        tool.reaching_type == "web_search" && tool.is_offline && !tool.is_online;
    // A new container has no network unless it asks for one. One named by its id may have.
    const bool is_offline_code =
        tool.reaching_type == "code_interpreter" && tool.has_new_container && !tool.is_online;
    relies_on_switch_ = relies_on_switch_ || is_cached_search || is_offline_code;
    if (!tool.reaching_type.empty() && !is_cached_search && !is_offline_code)
      finding_ = "the tool " + tool.reaching_type;
    if (!tool.is_labelled && !tool.unknown_key.empty()) finding_ = "the tool " + tool.unknown_key;
  }

  void visit_text(const std::string& parent, const std::string& key, std::string_view text) {
    const bool is_source =
        contains(kSourceKeys, key) ||
        (key == "url" && (contains(kSourceKeys, parent) || contains(kSourceParents, parent)));
    if (is_source && !text.empty() && !text.starts_with("data:") && !text.starts_with(kOwnFiles))
      finding_ = "a URL as a source";
    const auto names_it = [&](Words part) { return has_text(lower_case(text), part); };
    if ((key == "model" || key == "models") && std::ranges::any_of(kSearchingModels, names_it))
      finding_ = "a model that searches the web";
  }

  std::string finding_;
  std::vector<Tool> tools_;
  size_t opaque_depth_ = 0;
  bool is_network_disabled_ = false;
  bool is_cached_search_ = false;
  bool relies_on_switch_ = false;
};

// OpenAI's /v1/alpha/search, under any prefix, in any way that a server may read the path.
bool is_search_endpoint(std::string_view target) {
  const std::string path = lower_case(net::decode_escapes(cut(target, '?').before));
  return (has_text(path, "/alpha") || has_text(path, "\\alpha")) && has_text(path, "search");
}

// Notices an object that has one of kSwitchKeys twice.
class RepeatFinder {
 public:
  void visit(const JsonVisit& value) {
    if (value.kind == Kind::kObjectBegins) seen_.emplace_back();
    if (value.kind == Kind::kObjectEnds) seen_.pop_back();
  }

  void see_key(std::string_view key) {
    std::string name = folded(key);
    if (has_found_ || !contains(kSwitchKeys, name)) return;
    has_found_ = contains(seen_.back(), name);
    seen_.back().push_back(std::move(name));
  }

  bool has_found() const { return has_found_; }

 private:
  std::vector<Strings> seen_;  // for each object that is open
  bool has_found_ = false;
};

}  // namespace

Result<std::string> find_provider_fetch(std::string_view json, std::string_view target) {
  // Google also takes a message as an array of its fields, which has no keys to go by.
  if (!trim(json).starts_with('{')) return fail("it is not a JSON object");
  FetchFinder finder;
  RepeatFinder repeats;
  const auto visit = [&](const JsonVisit& value) {
    finder.visit(value);
    repeats.visit(value);
  };
  const JsonTaps taps{.see_key = [&](const Strings& path) { repeats.see_key(path.back()); }};
  TRY(walk_json(json, visit, taps));
  if (!finder.finding().empty()) return finder.finding();
  if (is_search_endpoint(target) && !finder.is_cached_search()) return std::string(kLiveSearch);
  if (finder.relies_on_switch() && repeats.has_found())
    return fail("it repeats a key that switches the provider's network off");
  return std::string();
}

}  // namespace redoubt::gateway
