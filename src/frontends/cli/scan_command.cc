#include <algorithm>

#include "base/report.h"
#include "frontends/cli/command.h"
#include "tools/scan/output/output.h"

namespace redoubt::cli {
namespace {

Result<std::string> chosen_format(const Arguments& arguments) {
  Strings chosen = arguments.all("format");
  for (const char* name : {"json", "sarif"}) {
    if (arguments.has(name)) chosen.emplace_back(name);
  }
  std::string format = chosen.empty() ? "text" : lower_case(chosen[0]);
  if (!scan::is_one_of(format, "text json sarif"))
    return fail_input(concat("'", format, "' is not a format"), "write text, json or sarif");
  for (const std::string& other : chosen) {
    if (lower_case(other) != format) return fail_input("two formats are asked for", "choose one");
  }
  return format;
}

// Nothing where no finding is to fail the scan.
Result<std::optional<scan::Severity>> failing_severity(const Arguments& arguments) {
  if (!arguments.has("fail-on")) return scan::Severity::kHigh;
  const std::string name = arguments.value("fail-on");
  const auto severity = scan::parse_severity(name);
  if (severity || scan::is_one_of(lower_case(name), "never none")) return severity;
  return fail_input(concat("'", name, "' is not a severity"),
                    "write low, medium, high, critical or never");
}

Result<int> list_rules(const Arguments& arguments, const std::string& format) {
  if (!arguments.words.empty() || format == "sarif")
    return fail_input("--rules scans nothing", "give it alone, or with --json");
  TRY(print(format == "json" ? scan::rules_as_json() : scan::rules_as_text()));
  return 0;
}

Result<int> scan_setups(const store::Host& /*host*/, const Arguments& arguments) {
  const std::string format = TRY(chosen_format(arguments));
  const auto threshold = TRY(failing_severity(arguments));
  if (arguments.has("rules")) return list_rules(arguments, format);
  if (arguments.words.empty())
    return fail_input("there is nothing to scan", "name files or directories: redoubt scan .");

  const scan::Report report =
      scan::scan_paths(arguments.words, {.honours_comments = !arguments.has("no-ignore")});
  TRY(print(format == "text"   ? scan::as_text(report)
            : format == "json" ? scan::as_json(report)
                               : scan::as_sarif(report)));
  for (const scan::Problem& notice : report.notices) say(notice.error());
  for (const scan::Problem& problem : report.problems) say(problem.error());
  if (format == "text") say(scan::summary(report));

  if (!report.problems.empty()) return kBadInputStatus;
  const bool fails = std::ranges::any_of(report.findings, [&](const scan::Finding& finding) {
    return threshold && finding.rule->severity >= *threshold;
  });
  return fails ? kRefusedStatus : 0;
}

}  // namespace

Command scan_command() {
  return {
      "scan",
      "[OPTIONS] PATH...",
      "Find the ways out of the containers and MCP servers that you have.",
      {.options = {{"format", "FORMAT", "text (the default), json or sarif"},
                   {"json", "", "the same as --format json"},
                   {"sarif", "", "the same as --format sarif"},
                   {"fail-on", "SEVERITY", "low, medium, high (the default), critical or never"},
                   {"no-ignore", "", "also show findings that a comment silences"},
                   {"rules", "", "list the rules"}},
       .most_words = SIZE_MAX},
      scan_setups,
      {"scan .", "scan --fail-on medium compose.yaml"}};
}

}  // namespace redoubt::cli
