#include "journal/record_kinds.h"

#include <algorithm>

#include "base/path.h"
#include "base/unicode.h"
#include "base/units.h"

namespace redoubt::journal {
namespace {

std::string address(const JsonValue& record) {
  const int64_t port = record["port"].number();
  return concat(record["host"].text(), port == 0 || port == 443 ? "" : concat(":", port));
}

std::string outcome(const JsonValue& record) {
  if (record["verdict"].text() != "allow") return concat("  REFUSED: ", record["reason"].text());
  const Strings secrets = record["secrets"].texts();
  return secrets.empty() ? "  allowed" : "  allowed, with " + join(secrets, ", ");
}

std::string describe_start(const JsonValue& record) {
  return concat(record["name"].text(), " (", record["backend"].text(), ") in ",
                record["workspace"].text(), ": ", command_line(record["command"].texts()));
}

std::string describe_end(const JsonValue& record) {
  const std::string& reason = record["reason"].text();
  return concat("exit ", record["exit"].number(), reason.empty() ? "" : ": ", reason);
}

// Whether the name that a program was called by tells which file it is.
bool goes_by_own_name(const JsonValue& record, const std::string& called) {
  const std::string& exe = record["exe"].text();
  if (exe == absolute_path(record["cwd"].text(), called)) return true;
  const std::string file = base_name(exe);
  const std::string name = base_name(called);
  const bool is_systems =
      exe.starts_with("/usr/") || exe.starts_with("/bin/") || exe.starts_with("/sbin/");
  return is_systems && file.starts_with(name) &&
         file.find_first_not_of("0123456789.-", name.size()) == std::string::npos;
}

std::string describe_exec(const JsonValue& record) {
  const Strings argv = record["argv"].texts();
  Strings notes;
  const auto note_file = [&](const std::string& key, std::string_view word) {
    const std::string& hash = record[key + "_sha256"].text();
    notes.push_back(concat(word, shell_word(record[key].text()),
                           hash.empty() ? "" : " sha256:", hash.substr(0, 12)));
  };
  if (!record["exe"].text().empty() && (argv.empty() || !goes_by_own_name(record, argv[0])))
    note_file("exe", "");
  if (!record["script"].text().empty()) note_file("script", "script ");
  if (record["is_32_bit"].flag()) notes.emplace_back("32-bit, and so killed");
  if (const std::string& source = record["source"].text(); source != "host")
    notes.push_back(source);
  return concat("[", record["pid"].number(), "] ", command_line(argv),
                record["argv_truncated"].flag() ? " ..." : "",
                notes.empty() ? "" : concat("  (", join(notes, ", "), ")"));
}

// A call's tool and the start of its arguments, which may be whole files.
std::string tool_and_arguments(const JsonValue& record) {
  constexpr size_t kLongest = 400;
  const std::string text = record["arguments"].str();
  size_t end = 0;
  while (end < std::min(text.size(), kLongest))
    end += next_code_point(std::string_view(text).substr(end)).length;
  return concat(shell_word(record["tool"].text()), " ", text.substr(0, end),
                end < text.size() || record["arguments_truncated"].flag() ? " ..." : "");
}

std::string describe_usage(const JsonValue& record) {
  const int64_t cached = record["cached_tokens"].number();
  const std::string& model = record["model"].text();
  return concat(model.empty() ? record["host"].text() : model, "  ",
                record["input_tokens"].number(), " in",
                cached > 0 ? concat(" (", cached, " cached)") : "", ", ",
                record["output_tokens"].number(), " out");
}

std::string describe_estimate(const JsonValue& record) {
  return concat(describe_usage(record), ", estimated: ", record["reason"].text());
}

std::string describe_unread(const JsonValue& record) {
  return concat("tool calls from ", record["host"].text(),
                " may be missing: ", record["reason"].text());
}

std::string describe_mcp_request(const JsonValue& record) {
  return concat(record["server"].text(), " asks for ", record["method"].text(), outcome(record));
}

std::string describe_mcp_change(const JsonValue& record) {
  return concat(record["server"].text(), " has changed ", join(record["tools"].texts(), ", "),
                outcome(record));
}

std::string describe_mcp_refusal(const JsonValue& record) {
  return concat(record["server"].text(), ": a message of the ", record["from"].text(), "'s",
                outcome(record));
}

std::string describe_mcp_call(const JsonValue& record) {
  return concat(record["server"].text(), ": ", tool_and_arguments(record), outcome(record));
}

std::string describe_question(const JsonValue& record) {
  return concat(record["summary"].text(), "  (", record["id"].text(), ")");
}

std::string describe_approval(const JsonValue& record) {
  const std::string& by = record["by"].text();
  const std::string& scope = record["scope"].text();
  const std::string& reason = record["reason"].text();
  const bool is_approved = record["verdict"].text() == "allow";
  return concat(record["summary"].text(), is_approved ? "  approved" : "  DENIED",
                is_approved && !scope.empty() ? concat(" (", scope, ")") : "",
                by.empty() ? "" : " by ", by, reason.empty() ? "" : ": ", reason);
}

std::string describe_request(const JsonValue& record) {
  return concat(record["method"].text(), " ", address(record), record["path"].text(),
                outcome(record));
}

std::string describe_response(const JsonValue& record) {
  const std::string& error = record["error"].text();
  return concat(record["status"].number(), " from ", address(record), record["path"].text(), "  ",
                format_bytes(record["bytes_sent"].number()), " sent, ",
                format_bytes(record["bytes_received"].number()), " received",
                error.empty() ? "" : "; ", error);
}

std::string describe_read(const JsonValue& record) {
  return concat(address(record), record["path"].text(), record["link"].flag() ? ", a link" : "",
                "  ", record["bits"].number(), " bits; ",
                format_bytes(record["spent_bytes"].number()), " of ",
                format_bytes(record["budget_bytes"].number()), " spent");
}

std::string describe_connection(const JsonValue& record) {
  return address(record) + outcome(record);
}

std::string describe_unserved_query(const JsonValue& record) {
  return concat(record["record_type"].text(), " ", record["name"].text(), ": not served");
}

std::string describe_apply(const JsonValue& record) {
  constexpr size_t kNamed = 8;
  const auto& files = record["files"].items();
  Strings paths;
  for (size_t i = 0; i < std::min(files.size(), kNamed); ++i) {
    paths.push_back(shell_word(files[i]["path"].text()));
  }
  return concat(counted(files.size(), "file"), ": ", join(paths, " "),
                files.size() > kNamed ? " ..." : "");
}

std::string describe_sync(const JsonValue& record) {
  return record["notice"].text();
}

std::string describe_memory(const JsonValue& record) {
  return "kept: " + command_line(record["paths"].texts());
}

std::string describe_file(const JsonValue& record) {
  return concat(record["operation"].text(), " ", shell_word(record["path"].text()));
}

std::string describe_update(const JsonValue& record) {
  return command_line(record["flags"].texts());
}

std::string describe_image(const JsonValue& record) {
  const std::string& path = record["path"].text();
  return concat(path.empty() ? "from the clipboard" : shell_word(path), outcome(record));
}

std::string describe_terminal_text(const JsonValue& record) {
  return concat(shell_word(record["text"].text()), outcome(record));
}

std::string describe_fork(const JsonValue& record) {
  return "to " + record["name"].text();
}

std::string describe_snapshot(const JsonValue& record) {
  return "as " + record["image"].text();
}

std::string describe_failure(const JsonValue& record) {
  return "failed: " + record["reason"].text();
}

std::string describe_checkpoint(const JsonValue& record) {
  return concat("up to record ", record["seq"].number());
}

std::string describe_lost_head(const JsonValue& /*record*/) {
  return "its head was lost, so records may be missing here";
}

constexpr RecordKind kKinds[] = {
    {"sandbox.start", "start", describe_start},
    {"sandbox.end", "end", describe_end},
    {"sandbox.fork", "fork", describe_fork},
    {"sandbox.snapshot", "snapshot", describe_snapshot},
    {"policy.update", "update", describe_update},
    {"exec", "exec", describe_exec},
    {"file", "file", describe_file},
    {"net.dns", "lookup", describe_connection},
    {"net.dns_unserved", "lookup", describe_unserved_query},
    {"net.tunnel", "connect", describe_connection},
    {"net.read", "read", describe_read},
    {"net.request", "request", describe_request},
    {"net.response", "reply", describe_response},
    {"model.tool_call", "tool", tool_and_arguments},
    {"model.usage", "tokens", describe_usage},
    {"model.estimate", "tokens", describe_estimate},
    {"model.unread", "unread", describe_unread},
    {"mcp.call", "mcp", describe_mcp_call},
    {"mcp.request", "mcp", describe_mcp_request},
    {"mcp.change", "mcp", describe_mcp_change},
    {"mcp.refused", "mcp", describe_mcp_refusal},
    {"approval.asked", "asked", describe_question},
    {"approval", "approval", describe_approval},
    {"gateway.failure", "gateway", describe_failure},
    {"workspace.apply", "apply", describe_apply},
    {"workspace.undo", "undo", describe_apply},
    {"workspace.sync", "sync", describe_sync},
    {"home.memory", "memory", describe_memory},
    {"terminal.image", "image", describe_image},
    {"terminal.notification", "notify", describe_terminal_text},
    {"terminal.clipboard", "copy", describe_terminal_text},
    {"checkpoint", "signed", describe_checkpoint},
    {"journal.head_lost", "journal", describe_lost_head},
};

}  // namespace

std::span<const RecordKind> record_kinds() {
  return kKinds;
}

const RecordKind* kind_of(std::string_view type) {
  const auto* kind = std::ranges::find(kKinds, type, &RecordKind::type);
  return kind == std::end(kKinds) ? nullptr : kind;
}

}  // namespace redoubt::journal
