#include <gtest/gtest.h>

#include "frontends/cli/command.h"
#include "frontends/cli/help/slips.h"
#include "support/error_text.h"
#include "support/test_user.h"

namespace redoubt::cli {
namespace {

// Performs a command line that is expected to print nothing on standard output.
Result<int> perform_as(const TestUser& user, std::string_view line) {
  const std::vector<Command> commands = {run_command(),     apply_command(),  list_command(),
                                         log_command(),     diff_command(),   discard_command(),
                                         explain_command(), create_command(), trust_command()};
  const Strings typed = split(line, ' ');
  for (const Command& command : commands) {
    if (command.name != typed[0]) continue;
    const Arguments arguments = TRY(parse_arguments(command.syntax, typed));
    testing::internal::CaptureStdout();
    Result<int> status = command.perform(user.host, arguments);
    EXPECT_EQ(testing::internal::GetCapturedStdout(), "") << line;
    return status;
  }
  return unknown_command(commands, typed[0]);
}

TEST(Usage, ABadFlagOfRunIsRefusedWithARemedy) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"--memroy 1GiB", "did you mean --memory?"},
      {"--mem 1GiB", "no option --mem"},
      {"-x", "no option -x"},
      {"--rm=yes", "takes no value"},
      {"--name=", "empty value"},
      {"--name a --name b", "given twice"},
      {"--name ../up", "cannot be a sandbox's name"},
      {"--memory lots", "not a size"},
      {"--memory -1", "not a size"},
      {"--memory 0", "not a size"},
      {"--disk 99999999999TiB", "not a size"},
      {"--timeout soon", "not a duration"},
      {"--pids 0", "--pids"},
      {"--pids 1.5", "--pids"},
      {"--cpus 0", "--cpus"},
      {"--cpus nan", "--cpus"},
      {"--workspace missing", "missing"},
      {"--workspace . --no-workspace", "contradict"},
      {"--backend chroot", "chroot"},
      {"--profile clade", "claude"},
      {"--policy missing.toml", "missing.toml"},
      {"--env 1=2", "--env"},
      {"-e A=1", "written in full: --env\n"},
      {"--profile", "--profile needs a value"},
      {"--name --rm", "--name needs a value"},
      {"--dangerously-skip-permissions", "own options after its name"},
      {"--profile npm,go", "--profile npm --profile go"},
      {"--allow GET", "quote the whole rule"},
      {"--allow a.test,b.test", "a rule has one host"}};
  const TestUser user;
  for (const auto& [flags, complaint] : kCases) {
    const std::string said = error_text(perform_as(user, concat("run ", flags, " -- echo ran")));
    EXPECT_PRED2(has_text, said + "\n", complaint) << flags;
    EXPECT_PRED2(has_text, said, "\n  fix: ") << flags;
  }
}

TEST(Usage, ASlipInAnotherCommandIsBadInput) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"aply", "did you mean 'apply'?"},
      {"list extra", "too many"},
      {"list --jsno", "did you mean --json?"},
      {"log", "no sandbox has been run"},
      {"log nobody", "no sandbox named"},
      {"log ../../x", "no sandbox named"},
      {"log --verify --json", "give it alone"},
      {"diff", "no sandbox"},
      {"discard nobody", "nobody"},
      {"explain --policy", "needs a value"},
      {"ps", "did you mean 'list'?"},
      {"revert", "'undo'"},
      {"claude", "redoubt run --profile claude --"},
      {"bash", "redoubt run -- bash"},
      {"--profile claude run", "a command comes first"},
      {"create box", "--name box"},
      {"trust", "redoubt init"}};
  const TestUser user;
  for (const auto& [line, complaint] : kCases) {
    const Result<int> status = perform_as(user, line);
    ASSERT_FALSE(status) << line;
    EXPECT_EQ(status.error().kind, ErrorKind::kBadInput) << line;
    EXPECT_PRED2(has_text, error_text(status), complaint);
  }
}

TEST(Usage, ACommandWrittenAsForAShellGetsItsOwnFix) {
  const auto fix_for = [](const Strings& command) {
    return explain_missing_program({"not found", "the usual fix"}, command).fix;
  };
  EXPECT_PRED2(has_text, fix_for({"ls -l | wc"}), "sh -c 'ls -l | wc'");
  EXPECT_PRED2(has_text, fix_for({"A=1", "env"}), "--env A=VALUE");
  EXPECT_EQ(fix_for({"absent", "a b"}), "the usual fix");
  EXPECT_EQ(fix_for({"./a=b"}), "the usual fix");
}

TEST(Arguments, FromTheFirstWordOnAllIsTheSandboxsCommand) {
  const Syntax syntax = run_command().syntax;
  const Arguments arguments =
      parse_arguments(syntax, {"run", "--env", "A", "--env=B=1", "ls", "--rm", "--", "--help"})
          .value();
  EXPECT_EQ(arguments.all("env"), Strings({"A", "B=1"}));
  EXPECT_EQ(arguments.rest, Strings({"ls", "--rm", "--", "--help"}));
  EXPECT_FALSE(arguments.has("rm") || arguments.has("help"));
  EXPECT_EQ(parse_arguments(syntax, {"run", "--", "--rm"}).value().rest, Strings{"--rm"});
}

TEST(Arguments, OptionsMayFollowAWordAndPathsFollowTwoDashes) {
  const Syntax syntax{.options = {{"json", "", ""}}, .most_words = 1, .takes_paths = true};
  const Arguments arguments =
      parse_arguments(syntax, {"diff", "box", "--json", "--", "-a", "b"}).value();
  EXPECT_TRUE(arguments.has("json"));
  EXPECT_EQ(arguments.words, Strings{"box"});
  EXPECT_EQ(arguments.rest, Strings({"-a", "b"}));
  EXPECT_PRED2(has_text, error_text(parse_arguments(syntax, {"diff", "box", "b"})),
               "put -- before");
}

}  // namespace
}  // namespace redoubt::cli
