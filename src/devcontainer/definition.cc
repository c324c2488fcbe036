#include "devcontainer/definition.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/json_parser.h"
#include "base/path.h"
#include "base/relaxed_json.h"
#include "devcontainer/hooks.h"

namespace redoubt::devcontainer {
namespace {

// The kernel takes no argument or variable above 128 KiB.
constexpr size_t kLongestScript = 120 * kKiB;
constexpr size_t kMostSubstituted = 4 * kMiB;

constexpr std::pair<const char*, const char*> kSettingsNotDone[] = {
    {"initializeCommand", "it would run on the host"},
    {"mounts", "they would come from the host; see --read"},
    {"runArgs", "they would loosen the sandbox"},
    {"privileged", "it would loosen the sandbox"},
    {"capAdd", "it would loosen the sandbox"},
    {"securityOpt", "it would loosen the sandbox"},
    {"appPort", "it would open ports of the host; see --publish"},
    {"forwardPorts", "it would open ports of the host; see --publish"},
    {"secrets", "they would come from the host; see --secret"},
    {"features", "they are not supported; install these in a Dockerfile"}};

bool is_in_use(const JsonValue& value) {
  return !value.items().empty() || (!value.scalar().empty() && value.scalar() != "false");
}

Failure fault_at(const JsonValue& value, std::string_view message, std::string fix = {}) {
  return fail_input(concat(value.line(), ": ", message), std::move(fix));
}

Result<JsonValue> parse_relaxed(const std::string& text) {
  const std::string strict = strict_json(text);
  JsonParser parser(strict, {.form = JsonOptions::Form::kAsWritten,
                             .strings = JsonStrings::kUnicode,
                             .max_values = 20'000});
  Result<JsonValue> parsed = parser.parse();
  if (parsed) return parsed;
  return fail_input(concat(parser.line(), ": this is not valid JSON, or is too large"),
                    "look there, and just before, for a missing comma, straight quote or bracket");
}

Result<std::string> text_of(const JsonValue& value) {
  if (value.is_text() || value.type() == JsonValue::Type::kNull) return value.text();
  return fault_at(value, value.key() + " must be a string");
}

class DefinitionReader {
 public:
  explicit DefinitionReader(const Sources& sources) : sources_(sources) {
    for (const std::string& assignment : sources.environment)
      environment_[std::string(cut(assignment, '=').before)] = cut(assignment, '=').after;
  }

  Result<Definition> read(const std::string& text) {
    const JsonValue own = TRY(parse_relaxed(text));
    if (!own.is_object()) return fault_at(own, "this is not a JSON object");
    if (own["dockerComposeFile"].exists()) {
      return fault_at(own["dockerComposeFile"], "Compose is not supported",
                      "build the service's image with redoubt image build, and use --image");
    }
    TRY(place_workspace(own));
    const JsonValue metadata = parse_relaxed(sources_.metadata).value_or(JsonValue());
    std::vector<JsonValue> documents =
        metadata.is_array() ? metadata.items() : std::vector{metadata};
    documents.push_back(own);
    for (const JsonValue& document : documents) name_what_is_not_done(document);
    // remoteEnv and the hooks see what containerEnv has set.
    TRY(set_variables(documents, "containerEnv"));
    TRY(set_variables(documents, "remoteEnv"));
    for (const auto& [name, value] : environment_)
      definition_.environment.push_back(concat(name, "=", value));
    for (JsonValue& document : documents) TRY(substitute_in_settings(document));
    TRY(read_image(documents.back()));
    TRY(read_user(documents));
    TRY(write_script(documents));
    return std::move(definition_);
  }

 private:
  void not_done(const std::string& what, std::string_view why) {
    std::string line = concat(what.substr(0, 400), ": ", why);
    if (!contains(definition_.not_done, line) && definition_.not_done.size() < 100)
      definition_.not_done.push_back(std::move(line));
  }

  void name_what_is_not_done(const JsonValue& document) {
    for (const auto& [key, why] : kSettingsNotDone) {
      if (!is_in_use(document[key])) continue;
      Strings names;
      for (const JsonValue& item : document[key].items()) names.push_back(item.key());
      const bool is_features = std::string_view(key) == "features";
      not_done(is_features ? concat(key, " ", join(names, ", ")) : key, why);
    }
    Strings hooks(std::begin(kCreateHooks), std::end(kCreateHooks));
    hooks.insert(hooks.end(), std::begin(kStartHooks), std::end(kStartHooks));
    for (const JsonValue& setting : document.items()) {
      const std::string near = nearest_word(setting.key(), hooks);
      if (!near.empty() && near != setting.key())
        not_done(setting.key(), concat("did you mean ", near, "?"));
    }
    for (const char* key : {"options", "cacheFrom"}) {
      if (is_in_use(document["build"][key])) not_done(concat("build.", key), "it is for Docker");
    }
  }

  std::optional<std::string> value_of(std::string_view reference) {
    const Halves kind = cut(reference, ':');
    const Halves name = cut(kind.after, ':');
    if (kind.found && (kind.before == "localEnv" || kind.before == "env")) {
      not_done(concat("${", kind.before, ":", name.before, "}"),
               "your variables are not read, so it is unset; see --env");
      return std::string(name.after);
    }
    if (kind.found && kind.before == "containerEnv") {
      const auto found = environment_.find(std::string(name.before));
      return found != environment_.end() ? found->second : std::string(name.after);
    }
    if (reference == "localWorkspaceFolder") return sources_.project;
    if (reference == "localWorkspaceFolderBasename") return base_name(sources_.project);
    if (reference == "containerWorkspaceFolder") return folder_;
    if (reference == "containerWorkspaceFolderBasename") return base_name(folder_);
    if (reference == "devcontainerId") return sha256_hex(sources_.project).substr(0, 52);
    return std::nullopt;
  }

  // Any other ${...} is left for the shell.
  Result<std::string> substituted(const JsonValue& value) {
    std::string out;
    std::string_view rest = value.scalar();
    for (size_t at = 0; (at = rest.find("${")) != std::string_view::npos;) {
      const Halves reference = cut(rest.substr(at + 2), '}');
      if (!reference.found) break;
      const std::string found =
          value_of(reference.before).value_or(concat("${", reference.before, "}"));
      substituted_ += found.size();
      if (substituted_ > kMostSubstituted) return fault_at(value, "the variables expand too far");
      out += concat(rest.substr(0, at), found);
      rest = reference.after;
    }
    out += rest;
    if (contains(out, '\0')) return fault_at(value, "a string has a NUL in it");
    return out;
  }

  Result<> substitute_within(JsonValue& value) {
    value.replace_text(TRY(substituted(value)));
    for (JsonValue& item : value.mutable_items()) TRY(substitute_within(item));
    return {};
  }

  Result<> substitute_in_settings(JsonValue& document) {
    for (JsonValue& setting : document.mutable_items()) {
      const std::string& key = setting.key();
      const bool is_used = contains(kCreateHooks, key) || contains(kStartHooks, key) ||
                           contains(Strings{"image", "build", "dockerFile", "context", "remoteUser",
                                            "containerUser"},
                                    key);
      if (is_used) TRY(substitute_within(setting));
    }
    return {};
  }

  // The project keeps its own path, and a link leads there from where the file expects it.
  Result<> place_workspace(const JsonValue& own) {
    const std::string& project = sources_.project;
    std::map<std::string, std::string> mount;
    for (const std::string& option : split(TRY(substituted(own["workspaceMount"])), ','))
      mount[std::string(trim(cut(option, '=').before))] = cut(option, '=').after;
    const std::string source = mount["source"] + mount["src"];
    const std::string target = mount["target"] + mount["dst"] + mount["destination"];
    const bool is_project = !source.empty() && absolute_path("/", source) == project;
    if (!source.empty() && !is_project)
      not_done("workspaceMount", "only the project is the workspace");
    std::string link =
        is_project ? absolute_path("/", target) : "/workspaces/" + base_name(project);
    TRY(text_of(own["workspaceFolder"]));
    folder_ = absolute_path(link, TRY(substituted(own["workspaceFolder"])));
    if (!is_within(folder_, link) && !is_project) link = folder_;
    if (link == project) return {};
    const bool is_mounted_over =
        contains(Strings{"tmp", "dev", "proc", "sys"}, cut(link.substr(1), '/').before);
    if (is_mounted_over || is_within(project, link) || is_within(link, project)) {
      not_done("workspaceFolder " + folder_, "the project is at " + project);
      folder_ =
          is_within(folder_, link) ? join_path(project, relative_path(folder_, link)) : folder_;
    } else {
      definition_.project_link = link;
    }
    return {};
  }

  Result<> set_variables(const std::vector<JsonValue>& documents, const char* key) {
    std::map<std::string, std::string> changed = environment_;
    for (const JsonValue& document : documents) {
      for (const JsonValue& variable : document[key].items()) {
        const std::string& name = variable.key();
        if (name.empty() || name.find_first_of(std::string_view("=\0", 2)) != std::string::npos ||
            !variable.items().empty())
          return fault_at(variable, concat(key, " must be an object of names and strings"));
        changed.erase(name);
        if (variable.is_scalar()) changed[name] = TRY(substituted(variable));
      }
    }
    environment_ = std::move(changed);
    return {};
  }

  Result<std::string> path_in_project(const JsonValue& value) const {
    const std::string directory = parent_path(join_path(sources_.project, sources_.file));
    const std::string path = absolute_path(directory, TRY(text_of(value)));
    if (is_within(path, sources_.project)) return relative_path(path, sources_.project);
    return fault_at(value, value.key() + " leads out of the project",
                    "build it with redoubt image build, and use --image");
  }

  Result<> read_image(const JsonValue& own) {
    const JsonValue& build = own["build"];
    const JsonValue& dockerfile =
        build["dockerfile"].exists() ? build["dockerfile"] : own["dockerFile"];
    if (!dockerfile.exists()) {
      definition_.image = TRY(text_of(own["image"]));
      if (!definition_.image.empty()) return {};
      return fault_at(own, "it has neither an image nor a build.dockerfile", "add one of them");
    }
    definition_.dockerfile = TRY(path_in_project(dockerfile));
    definition_.context =
        TRY(path_in_project(build["context"].exists() ? build["context"] : own["context"]));
    definition_.target = TRY(text_of(build["target"]));
    for (const JsonValue& argument : build["args"].items())
      definition_.arguments[argument.key()] = argument.scalar();
    return {};
  }

  Result<> read_user(const std::vector<JsonValue>& documents) {
    definition_.user = sources_.user;
    for (const char* key : {"containerUser", "remoteUser"}) {
      for (const JsonValue& document : documents) {
        if (!TRY(text_of(document[key])).empty()) definition_.user = document[key].text();
      }
    }
    return {};
  }

  Result<> write_script(const std::vector<JsonValue>& documents) {
    definition_.setup_script = concat(TRY(hook_script(documents, folder_)),
                                      "if test \"$PWD\" = ", sh_quoted(sources_.project),
                                      "; then cd ", sh_quoted(folder_), "; fi\n");
    if (definition_.setup_script.size() <= kLongestScript) return {};
    return fault_at(documents.back(), "its commands are longer than 120KiB",
                    "put them in a script");
  }

  const Sources& sources_;
  std::map<std::string, std::string> environment_;
  std::string folder_;
  size_t substituted_ = 0;
  Definition definition_;
};

}  // namespace

Result<Definition> read_definition(const Sources& sources) {
  const std::string text =
      TRY(as_bad_input(decode_text(sources.content, sources.file, InvalidUtf8::kRefuse)));
  Result<Definition> definition = DefinitionReader(sources).read(text);
  if (!definition) definition.error().message.insert(0, sources.file + ":");
  return definition;
}

}  // namespace redoubt::devcontainer
