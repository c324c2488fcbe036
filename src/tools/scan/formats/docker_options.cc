#include "tools/scan/formats/docker_options.h"

#include <algorithm>

namespace redoubt::scan {
namespace {

// Every other option takes a value.
constexpr std::string_view kSwitches =
    "detach interactive tty rm privileged read-only init publish-all oom-kill-disable "
    "no-healthcheck sig-proxy quiet help disable-content-trust use-api-socket replace rmi "
    "env-host http-proxy no-hosts no-hostname read-only-tmpfs tls-verify rootfs passwd "
    "unsetenv-all service-ports no-deps build remove-orphans use-aliases";

struct ShortOption {
  char letter;
  std::string_view name;
};
constexpr ShortOption kShortOptions[] = {
    {'v', "volume"}, {'e', "env"},   {'p', "publish"},    {'u', "user"},   {'w', "workdir"},
    {'m', "memory"}, {'l', "label"}, {'c', "cpu-shares"}, {'a', "attach"}, {'h', "hostname"}};

bool has_drive_letter(std::string_view path) {
  return path.size() > 2 && is_alphanumeric(path[0]) && path[1] == ':' &&
         (path[2] == '\\' || (path[2] == '/' && has_text(path.substr(2), ":/")));
}

// SOURCE:TARGET[:OPTIONS]
void add_volume(const Word& value, Container& container) {
  const std::string_view text = trim(value.text);
  const size_t colon = text.find(':', has_drive_letter(text) ? 2 : 0);
  if (colon == text.npos) return;
  const Halves rest = cut(text.substr(colon + 1), ':');
  const Strings options = split(rest.after, ',');
  container.mounts.push_back({std::string(text.substr(0, colon)), std::string(rest.before),
                              value.line, contains(options, "ro") || contains(options, "O"),
                              contains(options, "rshared") || contains(options, "shared")});
}

// type=bind,source=SOURCE,target=TARGET,readonly
void add_mount(const Word& value, Container& container) {
  Mount mount{.line = value.line};
  for (const std::string& field : split(replace_all(value.text, "\"", ""), ',')) {
    const Halves halves = cut(trim(field), '=');
    const std::string key = lower_case(halves.before);
    if (is_one_of(key, "source src") && mount.source.empty()) mount.source = halves.after;
    if (key == "volume-opt" && halves.after.starts_with("device="))
      mount.source = cut(halves.after, '=').after;
    if (is_one_of(key, "target dst destination")) mount.target = halves.after;
    if (is_one_of(key, "readonly ro")) mount.is_read_only = !halves.found || is_true(halves.after);
    if (key == "bind-propagation") mount.propagates = halves.after.ends_with("shared");
  }
  container.mounts.push_back(std::move(mount));
}

void add_variable(const Word& value, Container& container) {
  const Halves halves = cut(value.text, '=');
  container.variables.push_back(
      {std::string(trim(halves.before)),
       halves.found ? std::string(halves.after) : concat("${", halves.before, "}"), value.line});
}

void set_network(const Word& value, Container& container) {
  using enum Container::Network;
  // A network that was made elsewhere may be an internal one.
  container.network = is_one_of(value.text, "host bridge default") ? kOpen : kUnknown;
  if (value.text == "none") container.network = kClosed;
  if (value.text == "host") container.host_namespaces.push_back({"net", value.line});
}

size_t apply_short_options(const Words& words, size_t at, Container& container) {
  const Word& word = words[at];
  for (size_t i = 1; i < word.text.size(); ++i) {
    const auto* option = std::ranges::find(kShortOptions, word.text[i], &ShortOption::letter);
    if (option == std::end(kShortOptions)) continue;
    const std::string joined = word.text.substr(i + (word.text[i + 1] == '=' ? 2 : 1));
    if (joined.empty() && ++at == words.size()) return at;
    apply_option(option->name,
                 joined.empty() ? words[at] : Word{std::string(trim(joined)), word.line},
                 container);
    break;
  }
  return at + 1;
}

bool is_engine(const ShellCommand& command) {
  const std::string program = command.program();
  return is_one_of(program, "docker podman nerdctl finch docker-compose podman-compose") ||
         (program.starts_with('$') &&
          has_any_of(program, "docker podman engine runtime container"));
}

}  // namespace

void apply_option(std::string_view name, const Word& value, Container& container) {
  static constexpr std::pair<std::string_view, Words Container::*> kLists[] = {
      {"security-opt", &Container::security_options},
      {"device", &Container::devices},
      {"device-cgroup-rule", &Container::devices},
      {"env-file", &Container::variable_files},
      {"publish", &Container::ports},
      {"image", &Container::images}};
  for (const auto& [option, list] : kLists) {
    if (name == option && !value.text.empty()) (container.*list).push_back(value);
  }
  if (name == "privileged" && is_true(value.text)) container.privileged.push_back(value);
  if (name == "use-api-socket" && is_true(value.text))
    container.mounts.push_back({"/var/run/docker.sock", "", value.line});
  if (is_one_of(name, "pid ipc uts userns cgroupns") && value.text == "host")
    container.host_namespaces.push_back({std::string(name), value.line});
  if (name == "cap-add") {
    for (const std::string& one : split(value.text, ','))
      container.capabilities.push_back({std::string(trim(one)), value.line});
  }
  if (name == "add-host") {
    const size_t separator = value.text.find_first_of(":=");
    container.addresses.push_back({value.text.substr(separator + 1), value.line});
  }
  if (name == "user") container.users = {value};
  if (name == "name" && container.name.empty()) container.name = value.text;
  if (name == "network" || name == "net") set_network(value, container);
  if (name == "volume") add_volume(value, container);
  if (name == "mount") add_mount(value, container);
  if (name == "env") add_variable(value, container);
}

void apply_members(const JsonValue& map, std::initializer_list<OptionKey> keys,
                   Container& container) {
  for (const auto& [key, option] : keys) {
    const JsonValue& member = map[key];
    for (const Word& value : words_of(member)) apply_option(option, value, container);
    if (!member.is_object()) continue;
    for (const JsonValue& entry : member.items()) {
      const bool has_value = entry.is_scalar();
      apply_option(option,
                   {concat(entry.key(), has_value ? "=" : "", entry.scalar()), entry.line()},
                   container);
    }
  }
}

size_t apply_options(const Words& words, size_t at, Container& container) {
  const auto is_option = [&](size_t index) {
    return index < words.size() && words[index].text.starts_with('-');
  };
  // A variable of unknown value that stands for options, and not for the image.
  const auto is_hole = [&](size_t index) {
    size_t next = index;
    while (next < std::min(words.size(), index + 16) && words[next].text.starts_with('$')) ++next;
    if (next == index || next == words.size()) return false;
    const std::string name = lower_case(words[index].text);
    return !has_any_of(name, "image img tag") &&
           (is_option(next) || has_any_of(name, "arg opt flag mount volume env tty"));
  };
  while (is_option(at) || is_hole(at)) {
    const Word& word = words[at];
    if (word.text == "--") return at + 1;
    if (!word.text.starts_with("--")) {
      at = is_option(at) ? apply_short_options(words, at, container) : at + 1;
      continue;
    }
    const size_t end = word.text.find_first_of("= ");
    const std::string name = word.text.substr(2, end - 2);
    ++at;
    if (end != std::string::npos) {
      apply_option(name, {word.text.substr(end + 1), word.line}, container);
    } else if (is_one_of(name, kSwitches)) {
      apply_option(name, {"true", word.line}, container);
    } else if (at < words.size() && !is_option(at)) {
      apply_option(name, words[at++], container);
    }
  }
  return at;
}

bool read_docker_run(const ShellCommand& command, Container& container) {
  if (!is_engine(command)) return false;
  const Words& words = command.words;
  bool is_compose = has_text(command.program(), "compose");
  size_t at = 1;
  for (; at < words.size() && !is_one_of(words[at].text, "run create"); ++at) {
    const std::string& before = words[at - 1].text;
    const bool is_value = before.starts_with('-') && !has_text(before, "=");
    if (!is_value && !is_one_of(words[at].text, "container compose") &&
        words[at].text.find_first_of("-$") != 0)
      return false;
    is_compose = is_compose || words[at].text == "compose";
  }
  if (at == words.size()) return false;
  if (!is_compose) container.network = Container::Network::kOpen;
  at = apply_options(words, at + 1, container);
  if (at >= words.size()) return true;
  if (!is_compose) container.images.push_back(words[at]);
  container.commands.emplace_back(words.begin() + at + 1, words.end());
  return true;
}

Words arguments_of(const JsonValue& command) {
  return command.is_scalar() ? in_shell(word_of(command)) : words_of(command);
}

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

JsonValue expanded(JsonValue node, Variables& variables) {
  node.replace_text(variables.expand(node.text()));
  for (JsonValue& item : node.mutable_items()) item = expanded(std::move(item), variables);
  return node;
}

}  // namespace redoubt::scan
