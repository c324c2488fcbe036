#include "frontends/cli/sandbox_options.h"

#include "base/units.h"
#include "frontends/cli/policy_options.h"

namespace redoubt::cli {
namespace {

Result<> check_backend(const Arguments& arguments) {
  const std::string backend = arguments.value("backend");
  if (backend == "microvm") return {};
  if (arguments.has("backend") && backend != "container") {
    return fail(concat("--backend ", backend, " is not available"),
                "use --backend container or --backend microvm");
  }
  for (const char* option : {"accel", "kernel"}) {
    if (arguments.has(option))
      return fail(concat("--", option, " is for the microVM"), "add --backend microvm");
  }
  return {};
}

}  // namespace

std::vector<Option> with_sandbox_options(const std::vector<Option>& own) {
  std::vector<Option> options = with_policy_options(
      {{"name", "NAME", "keep the sandbox under this name, or go on in the one that has it"},
       {"rm", "", "discard the changes at exit"},
       {"fresh", "", "do without the project's kept conversations, memory and package caches"},
       {"live", "",
        "apply changes as they are made, which lets the sandbox run code on your machine through "
        "an editor or a dev server"},
       {"publish", "[HOSTPORT:]PORT", "show a server of the sandbox on your loopback", true},
       {"memory", "SIZE", "limit memory, as in 2GiB"},
       {"pids", "N", "limit processes and threads; default: 4096"},
       {"cpus", "N", "limit processors, as in 2 or 0.5"},
       {"disk", "SIZE", "limit what the run writes, as in 10GiB"},
       {"journal", "SIZE", "limit what the run adds to its journal; default: 2GiB"},
       {"timeout", "TIME", "limit the time, as in 30m"},
       {"tokens", "N", "limit the tokens used at model APIs, cached ones included, as in 2M"},
       {"image", "REF", "run in this image, with none of the host's system"},
       {"root", "", "with an image: be root of the sandbox, and never of the host"},
       {"user", "NAME|UID[:GID]",
        "with --root: run as this user of the image, who may use its sudo"},
       {"backend", "container|microvm",
        "share the host's kernel, or give the sandbox its own; default: container"},
       {"accel", "kvm|tcg", "run the microVM by KVM, or emulate it, which is no boundary"},
       {"kernel", "FILE", "the microVM's kernel; default: the system's"},
       {"approvals", "MODE", "where questions go: auto (the default), terminal, queue or deny"}});
  options.insert(options.end(), own.begin(), own.end());
  return options;
}

Result<client::RunRequest> sandbox_request(const Arguments& arguments) {
  TRY(check_backend(arguments));
  const approvals::ApprovalMode approvals =
      arguments.has("approvals")
          ? TRY(located(approvals::parse_approval_mode(arguments.value("approvals")),
                        "--approvals"))
          : approvals::ApprovalMode::kAuto;
  if (arguments.has("workspace") && arguments.has("no-workspace")) {
    return fail("--workspace and --no-workspace contradict each other", "give one of them");
  }
  if (arguments.has("live") && arguments.has("no-workspace"))
    return fail("--live needs a project to write to", "leave --live or --no-workspace out");
  return client::RunRequest{.policy = policy_flags(arguments),
                            .command = arguments.rest,
                            .workspace = arguments.value("workspace"),
                            .no_workspace = arguments.has("no-workspace"),
                            .image = arguments.value("image"),
                            .root = arguments.has("root"),
                            .user = arguments.value("user"),
                            .backend = arguments.value("backend"),
                            .accel = arguments.value("accel"),
                            .kernel = arguments.value("kernel"),
                            .approvals = approvals,
                            .name = arguments.value("name"),
                            .discard_at_exit = arguments.has("rm"),
                            .is_fresh = arguments.has("fresh")};
}

Result<client::RunRequest> long_lived_request(const Arguments& arguments) {
  client::RunRequest request = TRY(sandbox_request(arguments));
  if (!request.name.empty()) TRY(store::check_sandbox_name(request.name));
  return request;
}

Result<uint64_t> idle_timeout(const Arguments& arguments, uint64_t default_ms) {
  if (!arguments.has("idle-timeout")) return default_ms;
  if (arguments.value("idle-timeout") == "never") return 0;
  return as_bad_input(
      located(parse_milliseconds(arguments.value("idle-timeout")), "--idle-timeout"));
}

}  // namespace redoubt::cli
