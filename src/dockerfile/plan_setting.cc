#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/units.h"
#include "dockerfile/scope.h"
#include "dockerfile/words.h"

namespace redoubt::dockerfile {
namespace {

void add_sorted(Strings& list, std::set<std::string> more) {
  more.insert(list.begin(), list.end());
  list.assign(more.begin(), more.end());
}

// [[ADDRESS:]HOSTPORT:]PORT[-PORT][/PROTOCOL], of which only the last port counts.
Result<> add_ports(const Scope& scope, std::string_view text, std::set<std::string>& ports) {
  const Halves typed = cut(text.substr(text.rfind(':') + 1), '/');
  const std::string protocol = typed.after.empty() ? "tcp" : lower_case(typed.after);
  const Halves range = cut(typed.before, '-');
  const auto first = parse_unsigned(range.before);
  const auto last = range.found ? parse_unsigned(range.after) : first;
  if (!first || !last || *first > *last || *last > UINT16_MAX ||
      !contains(Strings{"tcp", "udp", "sctp"}, protocol))
    return fail_input(concat("'", text, "' is not a port"), "write 80, 53/udp or 8000-8010");
  TRY(scope.expander.spend((*last - *first + 1) * sizeof(std::string)));
  for (uint64_t port = *first; port <= *last; ++port) ports.insert(concat(port, "/", protocol));
  return {};
}

Result<> expose(const Scope& scope, image::ImageConfig& config) {
  std::set<std::string> ports;
  for (const std::string& word : split_words(scope.instruction.arguments(), scope.escape)) {
    for (const std::string& port : split(TRY(scope.expand(word)), ' '))
      TRY(add_ports(scope, port, ports));
  }
  TRY(scope.expander.spend(config.exposed_ports.size()));
  add_sorted(config.exposed_ports, std::move(ports));
  return {};
}

Result<> add_volumes(const Scope& scope, image::ImageConfig& config) {
  std::set<std::string> volumes;
  for (const std::string& word : scope.words()) volumes.insert(TRY(scope.expand(word)));
  if (volumes.contains("")) return fail_input("a VOLUME's path is empty");
  TRY(scope.expander.spend(config.volumes.size()));
  add_sorted(config.volumes, std::move(volumes));
  return {};
}

Result<std::string> plan_health_check(const Scope& scope) {
  constexpr int64_t kMillisecondNs = 1'000'000;
  constexpr std::pair<const char*, const char*> kOptions[] = {{"interval", "Interval"},
                                                              {"timeout", "Timeout"},
                                                              {"start-period", "StartPeriod"},
                                                              {"start-interval", "StartInterval"},
                                                              {"retries", "Retries"}};
  const Flags flags = TRY(Flags::read(
      scope.instruction, {"interval", "timeout", "start-period", "start-interval", "retries"}));
  WordReader words(scope.instruction.arguments(), scope.escape);
  const std::string type = upper_case(words.next());
  if (type == "NONE" && words.rest().empty()) return JsonObject().texts("Test", {"NONE"}).str();
  if (type != "CMD" || words.rest().empty())
    return fail_input("HEALTHCHECK takes NONE, or CMD and a command");
  const std::optional<Strings> listed = json_form(words.rest());
  Strings test = listed.value_or(Strings{std::string(words.rest())});
  test.insert(test.begin(), listed ? "CMD" : "CMD-SHELL");
  JsonObject check;
  check.texts("Test", test);
  for (const auto& [flag, key] : kOptions) {
    const std::string value = unquote(flags.value(flag), scope.escape);
    if (!flags.has(flag) || value == "0" || value == "0s") continue;
    const bool is_count = std::string_view(flag) == "retries";
    const uint64_t number = is_count ? parse_unsigned(value).value_or(UINT64_MAX)
                                     : parse_milliseconds(value).value_or(UINT64_MAX);
    if (number > INT32_MAX)
      return fail_input(concat("--", flag, is_count ? " is not a number" : " is not a time"));
    check.number(key, static_cast<int64_t>(number) * (is_count ? 1 : kMillisecondNs));
  }
  return check.str();
}

Result<std::string> plan_trigger(const Instruction& instruction, char escape) {
  const std::string keyword = upper_case(WordReader(instruction.arguments(), escape).next());
  if (contains(Strings{"ONBUILD", "FROM", "MAINTAINER"}, keyword))
    return fail_input(concat("ONBUILD cannot have ", keyword));
  std::string trigger(instruction.arguments());
  for (const Heredoc& heredoc : instruction.heredocs)
    trigger += concat("\n", heredoc.content, heredoc.name);
  if (const auto fault = parse(trigger).fault) return fail_input(fault->message);
  return trigger;
}

Result<std::string> one_word(const Scope& scope) {
  std::string word = TRY(scope.expand(scope.instruction.arguments()));
  if (word.find_first_of(kBlanks) != std::string::npos)
    return fail_input(scope.instruction.keyword + " takes one word",
                      "put a comment on its own line");
  return word;
}

}  // namespace

Result<Assignments> plan_assignments(const Scope& scope) {
  const std::string& keyword = scope.instruction.keyword;
  TRY(Flags::read(scope.instruction, {}));
  const std::string fix = concat("write ", keyword, " NAME=VALUE, with quotes around blanks");
  Assignments pairs;
  for (WordReader words(scope.instruction.arguments(), scope.escape); !words.rest().empty();) {
    Halves halves = cut(words.next(), '=');
    const bool is_old_form = !halves.found && pairs.empty() && !words.rest().empty();
    if (is_old_form) halves.after = words.rest();
    if (!halves.found && !is_old_form) return fail_input("a name has no value", fix);
    std::string name = TRY(scope.expand(halves.before));
    if (name.empty() || (keyword == "ENV" && has_text(name, "=")))
      return fail_input("a value has no name", fix);
    pairs.emplace_back(std::move(name), TRY(scope.expand(halves.after)));
    if (is_old_form) break;
  }
  return pairs;
}

Result<> apply_setting(const Scope& scope, image::ImageConfig& config) {
  const std::string& keyword = scope.instruction.keyword;
  const std::string_view arguments = scope.instruction.arguments();
  if (keyword == "HEALTHCHECK") {
    config.health_check = TRY(plan_health_check(scope));
    return {};
  }
  TRY(Flags::read(scope.instruction, {}));
  if (keyword == "EXPOSE") return expose(scope, config);
  if (keyword == "VOLUME") return add_volumes(scope, config);
  if (keyword == "LABEL") {
    for (auto& [name, value] : TRY(plan_assignments(scope))) config.labels[name] = std::move(value);
  } else if (keyword == "SHELL") {
    config.shell = json_form(arguments).value_or(Strings());
    if (config.shell.empty())
      return fail_input("SHELL needs the JSON form", R"(write SHELL ["/bin/bash", "-c"])");
  } else if (keyword == "WORKDIR") {
    const std::string path = TRY(scope.expand(arguments));
    config.working_directory = absolute_path(scope.directory(), path);
  } else if (keyword == "CMD" || keyword == "ENTRYPOINT") {
    (keyword == "CMD" ? config.command : config.entry_point) = scope.command(arguments);
  } else if (keyword == "USER" || keyword == "STOPSIGNAL") {
    (keyword == "USER" ? config.user : config.stop_signal) = TRY(one_word(scope));
  } else if (keyword == "ONBUILD") {
    config.on_build.push_back(TRY(plan_trigger(scope.instruction, scope.escape)));
  } else if (keyword == "MAINTAINER") {
    config.author = arguments;
  } else {
    return fail_input(keyword + " cannot stand here");
  }
  return {};
}

}  // namespace redoubt::dockerfile
