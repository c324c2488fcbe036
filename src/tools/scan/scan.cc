#include "tools/scan/scan.h"

#include <algorithm>

#include "base/unicode.h"
#include "tools/scan/checks/checks.h"
#include "tools/scan/formats/recognise.h"
#include "tools/scan/silencing.h"

namespace redoubt::scan {
namespace {

// An accented letter in a legacy encoding, or what pasting from a page leaves, is no reason to
// leave a file unread.
std::string readable_text(const std::string& file, std::string_view decoded) {
  std::string text;
  for (std::string_view rest = decoded; !rest.empty();) {
    const CodePoint point = next_code_point(rest);
    text += !point.valid ? "?" : point.value == 0xa0 ? " " : rest.substr(0, point.length);
    rest.remove_prefix(point.length);
  }
  if (text.starts_with("```") && trim(text).ends_with("\n```") &&
      !lower_case(file).ends_with(".md")) {
    text.erase(text.rfind("```"));
    text.erase(0, text.find('\n'));
  }
  return text;
}

std::vector<Finding> check(const std::string& file, Reading& reading) {
  Findings findings;
  for (const Container& container : reading.containers) {
    findings.begin(container);
    check_privilege(container, findings);
    check_mounts(container, findings);
    check_variables(container, findings);
    check_network(container, findings);
    check_commands(container, reading.variables, findings);
    check_trust(container, findings);
  }
  if (reading.variables.is_exhausted()) {
    reading.fault = {reading.fault ? reading.fault->line : 0, "it expands to more than 32 MiB",
                     "split the file, or look for a variable that holds itself"};
  }
  if (!findings.is_full()) return findings.finish(file);
  // Past the limit, some of the file's secrets have not been found, so none of its text is safe to
  // show.
  reading.fault = {0, concat("it has more than ", kMaxFindings, " findings"), "split the file"};
  return {};
}

}  // namespace

Error Problem::error() const {
  return {concat(file, fault.line == 0 ? "" : concat(":", fault.line), ": ", fault.message),
          fault.fix};
}

bool scan_text(const std::string& file, std::string_view decoded, const Options& options,
               Report& report) {
  const std::string text = readable_text(file, decoded);
  std::optional<Reading> reading = read_setup(file, text);
  if (!reading) return false;

  const size_t last_line = std::ranges::count(text, '\n') + (text.ends_with('\n') ? 0 : 1);
  const Silencers silencers(options.honours_comments ? std::string_view(text) : "");
  for (Finding& finding : check(file, *reading)) {
    // A script within a quoted string can have more lines than the file.
    finding.line = std::min(finding.line, last_line);
    if (silencers.covers(finding)) {
      ++report.silenced;
    } else {
      report.findings.push_back(std::move(finding));
    }
  }
  for (const Fault& mistake : silencers.mistakes()) report.notices.push_back({file, mistake});
  if (reading->fault) {
    reading->fault->line = std::min(reading->fault->line, last_line);
    report.problems.push_back({file, *reading->fault});
  } else {
    ++report.files;
  }
  return true;
}

}  // namespace redoubt::scan
