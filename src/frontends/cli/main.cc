#include "frontends/mcp/worker/main.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "backend/diagnosis.h"
#include "base/report.h"
#include "base/version.h"
#include "builder/fetcher.h"
#include "builder/worker/messages.h"
#include "client/detached.h"
#include "client/types.h"
#include "confine/owner_access.h"
#include "exporter/exporter.h"
#include "frontends/cli/command.h"
#include "frontends/cli/help/completion.h"
#include "frontends/cli/help/help_text.h"
#include "frontends/cli/help/manual.h"
#include "frontends/cli/help/slips.h"
#include "frontends/http/worker/worker.h"
#include "gateway/gateway.h"
#include "gateway/publisher.h"
#include "image/unpack/workers.h"
#include "journal/delivery.h"
#include "lifecycle/sync_worker.h"
#include "snapshot/pack_plan.h"
#include "store/kept_home/home_worker.h"
#include "store/kept_home/opencode_database.h"
#include "tools/selftest/probe/probe.h"
#include "workspace/worker/worker.h"
#include "workspace/worker_messages.h"

namespace redoubt::cli {
namespace {

std::vector<CommandGroup> command_groups() {
  return {
      {"Run and review",
       {run_command(), diff_command(), apply_command(), undo_command(), discard_command(),
        sync_command(), log_command(), list_command(), prune_command()}},
      {"Reach a running sandbox",
       {exec_command(), cp_command(), update_command(), stop_command(), approvals_command(),
        approve_command(), deny_command()}},
      {"Decide what is allowed",
       {profiles_command(), init_command(), trust_command(), explain_command(), learn_command()}},
      {"Sandboxes that wait for commands",
       {create_command(), fork_command(), snapshot_command(), mcp_command(), serve_command()}},
      {"This machine", {doctor_command(), selftest_command(), image_command(), scan_command()}}};
}

Result<int> perform(const Command& command, const Strings& typed) {
  const Arguments arguments = TRY(parse_arguments(command.syntax, typed));
  if (!arguments.has("help")) return command.perform(TRY(store::Host::discover()), arguments);
  TRY(print_help(command));
  return 0;
}

Result<int> dispatch(Strings typed) {
  const std::vector<CommandGroup> groups = command_groups();
  std::vector<Command> commands;
  for (const CommandGroup& group : groups)
    commands.insert(commands.end(), group.commands.begin(), group.commands.end());
  const Strings help_words = {"help", "--help", "-h"};
  if (typed.size() >= 2 && contains(help_words, typed[0])) typed = {typed[1], "--help"};
  if (typed.empty()) {
    ignore_failure(write_all(STDERR_FILENO, overview_text(groups)));
    return kBadInputStatus;
  }
  if (typed[0] == kCompleteRole || typed == Strings{kManualRole}) {
    TRY(print(typed[0] == kManualRole ? manual_page(commands)
                                      : complete(commands, {typed.begin() + 1, typed.end()})));
    return 0;
  }
  if (contains(help_words, typed[0]) || typed[0] == "--version") {
    TRY(print(typed[0] == "--version" ? concat("redoubt ", kVersion, "\n")
                                      : overview_text(groups)));
    return 0;
  }
  const auto command = std::ranges::find(commands, typed[0], &Command::name);
  if (command != commands.end()) return perform(*command, typed);
  return unknown_command(commands, typed[0]);
}

// Otherwise the next file to be opened would stand in for a closed stream.
bool open_standard_streams() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd) return false;
  }
  return true;
}

int run_program(const Strings& typed) {
  if (typed == Strings{gateway_protocol::kGatewayRole}) return gateway::run_gateway();
  if (typed == Strings{gateway_protocol::kPublisherRole}) return gateway::run_publisher();
  if (typed == Strings{journal::kExporterRole}) return exporter::run_exporter();
  if (typed == Strings{image::kDecompressorRole}) return image::run_decompressor();
  if (typed == Strings{image::kExtractorRole}) return image::run_extractor();
  if (typed == Strings{image::kDocumentParserRole}) return image::run_document_parser();
  if (typed == Strings{snapshot::kPackerRole}) return snapshot::run_packer();
  if (typed == Strings{builder::kWorkerRole}) return builder::run_worker();
  if (typed == Strings{builder::kFetcherRole}) return builder::run_fetcher();
  if (typed == Strings{http::kHttpWorkerRole}) return http::run_http_worker();
  if (typed == Strings{mcp::kWorkerRole}) return mcp::run_worker();
  if (typed == Strings{selftest::kProbeRole}) return selftest::run_probe();
  if (typed == Strings{selftest::kCanaryRole}) return selftest::run_canary();
  if (typed == Strings{workspace::protocol::kWorkerRole}) return workspace::run_worker();
  if (typed == Strings{store::kHomeWorkerRole}) return store::run_home_worker();
  if (typed == Strings{confine::kNamespaceHolderRole}) return confine::run_namespace_holder();
  if (!open_standard_streams()) return client::kOwnFailureStatus;
  ignore_failure(signal(SIGPIPE, SIG_IGN));
  ignore_failure(signal(SIGXFSZ, SIG_IGN));
  ignore_failure(signal(SIGCHLD, SIG_DFL));
  if (typed == Strings{client::kSupervisorRole}) return client::run_detached_supervisor();
  if (!typed.empty() && typed[0] == control::kSyncWorkerRole)
    return lifecycle::run_sync_worker({typed.begin() + 1, typed.end()});
  if (!typed.empty() && typed[0] == store::kDatabaseWorkerRole)
    return store::run_database_worker({typed.begin() + 1, typed.end()});
  const Result<int> status = dispatch(typed);
  if (status) return *status;
  // On an old kernel, any command can come upon a call that is missing.
  say(status.error().errno_value == ENOSYS
          ? backend::diagnose(backend::MachineFacts::observe(), status.error())
          : status.error());
  if (!typed.empty() && (typed[0] == "run" || typed[0] == "exec")) return client::kOwnFailureStatus;
  return status.error().kind == ErrorKind::kBadInput ? kBadInputStatus : kRefusedStatus;
}

}  // namespace
}  // namespace redoubt::cli

int main(int argc, char** argv) {
  return redoubt::cli::run_program({argv + std::min(argc, 1), argv + argc});
}
