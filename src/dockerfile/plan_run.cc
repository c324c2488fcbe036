#include <algorithm>

#include "base/path.h"
#include "dockerfile/scope.h"
#include "dockerfile/words.h"

namespace redoubt::dockerfile {
namespace {

// A tmpfs, so that the script leaves no mount point in the image.
constexpr const char* kScriptPath = "/dev/shm/heredoc";
constexpr size_t kMostMounts = 64;

using MountOptions = std::map<std::string, std::string>;

MountOptions read_mount_options(std::string_view text) {
  const MountOptions aliases = {{"dst", "target"},
                                {"destination", "target"},
                                {"src", "source"},
                                {"readonly", "ro"},
                                {"readwrite", "rw"}};
  MountOptions options;
  for (const std::string& option : split(text, ',')) {
    const std::string name = lower_case(cut(option, '=').before);
    options[aliases.contains(name) ? aliases.at(name) : name] = cut(option, '=').after;
  }
  options.emplace("type", "bind");
  return options;
}

Result<RunMount::Kind> check_mount_options(const MountOptions& options) {
  using enum RunMount::Kind;
  const std::map<std::string, std::pair<RunMount::Kind, Strings>> types = {
      {"bind", {kBind, {"type", "target", "source", "from", "ro", "rw"}}},
      {"cache", {kCache, {"type", "target", "id", "sharing", "mode", "uid", "gid", "ro", "rw"}}},
      {"tmpfs", {kTmpfs, {"type", "target", "size"}}}};
  const std::string& type = options.at("type");
  if (!types.contains(type)) {
    return unsupported(concat("--mount=type=", type),
                       type == "secret" || type == "ssh"
                           ? "give the build --secret VAR=HOST, and use $VAR, a placeholder, in RUN"
                           : "use bind, cache or tmpfs");
  }
  const auto& [kind, known] = types.at(type);
  for (const auto& [name, value] : options) {
    if (!contains(known, name)) {
      return unsupported(concat("a ", type, " mount's ", name), "use only " + join(known, ", "));
    }
  }
  if (!options.contains("target") || options.at("target").empty())
    return fail_input("a mount needs a target", "add target=PATH");
  return kind;
}

Result<> read_number(const MountOptions& options, const std::string& name, int base, uint32_t most,
                     uint32_t& number) {
  if (!options.contains(name)) return {};
  const std::optional<uint64_t> value = parse_unsigned(options.at(name), base);
  if (!value || *value > most) return fail_input(concat("a mount's ", name, " is out of range"));
  number = static_cast<uint32_t>(*value);
  return {};
}

Result<RunMount> plan_mount(const Scope& scope, std::string_view flag) {
  MountOptions options = read_mount_options(TRY(scope.expand(flag)));
  RunMount mount{.kind = TRY(check_mount_options(options))};
  mount.target = absolute_path(scope.directory(), options["target"]);
  const bool is_kernels = is_within(mount.target, "/proc") || is_within(mount.target, "/sys") ||
                          is_within(mount.target, "/dev");
  if (mount.target == "/" || is_kernels)
    return fail_input("nothing can be mounted at " + mount.target, "choose another target");
  mount.is_writable = mount.kind != RunMount::Kind::kBind;
  if (options.contains("rw")) mount.is_writable = TRY(parse_switch("rw", options["rw"]));
  if (options.contains("ro")) mount.is_writable = !TRY(parse_switch("ro", options["ro"]));
  if (options.contains("from")) mount.from = TRY(scope.find_origin(options["from"]));
  if (mount.kind == RunMount::Kind::kBind) mount.source = absolute_path("/", options["source"]);
  if (mount.kind == RunMount::Kind::kCache)
    mount.source = options["id"].empty() ? mount.target : options["id"];
  if (!contains(Strings{"", "shared", "private", "locked"}, options["sharing"]))
    return fail_input("sharing is shared, private or locked");
  TRY(read_number(options, "mode", 8, 07777, mount.mode));
  TRY(read_number(options, "uid", 10, UINT16_MAX, mount.uid));
  TRY(read_number(options, "gid", 10, UINT16_MAX, mount.gid));
  return mount;
}

// A lone heredoc is the script. Any others are for the shell to read.
void plan_command(const Scope& scope, Run& run) {
  const std::string_view text = scope.instruction.arguments();
  const std::vector<Heredoc>& heredocs = scope.instruction.heredocs;
  if (heredocs.empty()) {
    run.command = scope.command(text);
  } else if (split_words(text, '\\').size() > 1) {
    std::string script(text);
    for (const Heredoc& heredoc : heredocs) script += concat("\n", heredoc.content, heredoc.name);
    run.command = scope.in_shell(std::move(script));
  } else if (const std::string script = heredocs[0].text(); script.starts_with("#!")) {
    run.mounts.push_back(
        {.kind = RunMount::Kind::kScript, .target = kScriptPath, .source = script});
    run.command = scope.in_shell(kScriptPath);
  } else {
    run.command = scope.in_shell(script);
  }
}

}  // namespace

Result<Run> plan_run(const Scope& scope) {
  const Flags flags = TRY(Flags::read(scope.instruction, {"mount+", "network", "security"}));
  const std::string network = TRY(scope.expand(flags.value("network")));
  if (!contains(Strings{"", "default", "none"}, network)) {
    return unsupported(concat("--network=", network),
                       "leave it out, and grant what the step needs with --allow");
  }
  if (flags.has("security") && flags.value("security") != "sandbox")
    return unsupported("--security=" + flags.value("security"),
                       "leave it out: every RUN is sandboxed");
  Run run{
      .directory = scope.directory(), .user = scope.config.user, .has_network = network != "none"};
  for (const std::string& flag : flags.all("mount")) {
    RunMount mount = TRY(plan_mount(scope, flag));
    if (std::ranges::count(run.mounts, mount.target, &RunMount::target) > 0)
      return fail_input("two mounts have the target " + mount.target, "remove one");
    if (run.mounts.size() == kMostMounts)
      return fail_input(concat("a RUN can have at most ", kMostMounts, " mounts"));
    run.mounts.push_back(std::move(mount));
  }
  plan_command(scope, run);
  if (run.command.empty()) return fail_input("RUN needs a command");
  for (const std::string& word : run.command) TRY(scope.expander.spend(word.size()));
  for (const auto& [name, value] : scope.variables) {
    run.variables.push_back(concat(name, "=", value));
    TRY(scope.expander.spend(run.variables.back().size() + sizeof(size_t)));
  }
  return run;
}

}  // namespace redoubt::dockerfile
