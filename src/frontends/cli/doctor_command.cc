#include <unistd.h>

#include "base/crypto.h"
#include "base/directory.h"
#include "base/embedded.h"
#include "base/report.h"
#include "base/unicode.h"
#include "frontends/cli/command.h"
#include "frontends/cli/state_findings.h"
#include "tools/selftest/doctor/doctor.h"

EMBEDDED_FILE(apparmor_profile)

namespace redoubt::cli {
namespace {

constexpr const char* kPackagedPath = "/usr/bin/redoubt";

Result<int> install_apparmor_profile() {
  const std::string program = TRY(real_path("/proc/self/exe"));
  if (program.find_first_of("\"\\*?[]{}^@") != std::string::npos || printable(program) != program) {
    return fail("AppArmor would read this program's path as a pattern: " + program,
                "move it to a plainer path");
  }
  const std::string parser = find_program("apparmor_parser", "/usr/sbin:/sbin");
  if (parser.empty()) return fail("AppArmor is not installed here, so no profile is needed");
  if (geteuid() != 0)
    return fail("only root can install a profile",
                concat("sudo ", shell_word(program), " doctor --install-apparmor-profile"));

  // One for each copy of the program, so that a build does not displace an installed one.
  const std::string name =
      program == kPackagedPath ? "redoubt" : "redoubt-" + sha256_hex(program).substr(0, 8);
  const std::string text =
      replace_all(std::string(apparmor_profile()), concat("profile redoubt \"", kPackagedPath),
                  concat("profile ", name, " \"", program));
  const Fd input = TRY(memory_file(text));
  // Loaded first, so that one which this AppArmor cannot read is not left to break its next start.
  const Program load{
      .path = parser, .arguments = {parser, "--replace"}, .descriptors = {input.get(), 2, 2}};
  if (wait_for_exit(TRY(spawn(load))) != 0) {
    return fail("AppArmor refused the profile",
                "only AppArmor 4 and later restrict user namespaces, and need it");
  }
  const Directory profiles = TRY(Directory::open("/etc/apparmor.d"));
  TRY(profiles.replace(name, text, 0644));
  say("installed " + profiles.path_of(name));
  return 0;
}

Result<int> doctor(const store::Host& host, const Arguments& arguments) {
  if (arguments.has("install-apparmor-profile")) return install_apparmor_profile();
  std::vector<selftest::Finding> findings = selftest::examine_machine(host);
  for (selftest::Finding& finding : examine_state_files(host))
    findings.push_back(std::move(finding));
  TRY(print(arguments.has("json") ? findings_json(findings) : findings_text(findings)));
  for (const selftest::Finding& finding : findings) {
    if (finding.state == selftest::Finding::State::kBlocking)
      return fail(finding.detail, finding.fix);
  }
  say("sandboxes work on this machine");
  return 0;
}

}  // namespace

Command doctor_command() {
  return {"doctor",
          "[OPTIONS]",
          "Say what this machine lacks for a sandbox, and how to fix it.",
          {.options = {{"json", "", "print an array with an object for each finding"},
                       {"install-apparmor-profile", "",
                        "as root: let redoubt use user namespaces on Ubuntu"}}},
          doctor,
          {"doctor"}};
}

}  // namespace redoubt::cli
