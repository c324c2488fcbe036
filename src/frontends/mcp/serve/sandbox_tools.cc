#include "frontends/mcp/serve/sandbox_tools.h"

#include "base/crypto.h"
#include "base/path.h"
#include "base/unicode.h"
#include "client/capture.h"
#include "client/changes.h"
#include "client/command_pump.h"
#include "client/files.h"
#include "frontends/mcp/rpc/message.h"
#include "frontends/mcp/serve/tool_list.h"

namespace redoubt::mcp {
namespace {

using client::whole_characters;

int64_t number_or(const JsonValue& value, int64_t fallback) {
  return value.type() == JsonValue::Type::kNumber ? value.number() : fallback;
}

std::string entry_line(const client::FileEntry& entry) {
  using enum client::FileEntry::Type;
  const std::string name = printable(entry.path);
  if (entry.type == kDirectory) return name + "/\n";
  if (entry.type == kLink) return concat(name, " -> ", printable(entry.target), "\n");
  return concat(name, " (", entry.type == kFile ? counted(entry.size, "byte") : "special", ")\n");
}

}  // namespace

Result<JsonObject> SandboxTools::call(const std::string& tool, const JsonValue& arguments) const {
  if (tool == "read_file") return tool_result(TRY(read(arguments)), false);
  if (tool == "write_file") return tool_result(TRY(write(arguments)), false);
  return tool_result(TRY(tool == "list_files" ? list(arguments) : diff(arguments)), false);
}

Result<client::Execution> SandboxTools::start_command(const JsonValue& arguments) {
  // An image may have no bash.
  if (shell_.empty()) {
    client::Execution trial =
        TRY(sandbox_.start({.command = {"bash", "-c", ":"}, .timeout_ms = 10'000}));
    shell_ = TRY(client::pump_to_end(trial, {})).status == 127 ? "sh" : "bash";
  }
  const int64_t seconds = number_or(arguments["timeout_seconds"], kDefaultTimeoutSeconds);
  return sandbox_.start({.command = {shell_, "-c", arguments["command"].text()},
                         .directory = arguments["cwd"].text(),
                         .timeout_ms = static_cast<uint64_t>(seconds) * 1000});
}

Result<JsonObject> SandboxTools::finish_command(client::Execution& execution,
                                                std::string_view input) {
  const client::CapturedCommand captured = TRY(client::capture(execution, input, kMaxOutputBytes));
  const client::ExecOutcome& outcome = captured.outcome;
  const client::BoundedText& output = captured.output;
  const client::BoundedText& errors = captured.errors;
  JsonObject facts;
  facts.number("exit_code", outcome.status).text("ended", client::end_name(outcome.end));
  if (!outcome.message.empty()) facts.text("reason", outcome.message);
  facts.text("stdout", output.str()).text("stderr", errors.str());
  facts.flag("truncated", output.is_cut() || errors.is_cut());

  std::string text = output.str();
  const auto add_part = [&](const std::string& part) {
    text += concat(text.empty() || text.ends_with('\n') ? "" : "\n", part);
  };
  if (!errors.str().empty()) add_part("[stderr]\n" + errors.str());
  if (outcome.status != 0 || text.empty()) {
    add_part(concat("[exit code ", outcome.status, outcome.message.empty() ? "" : ": ",
                    outcome.message, "]"));
  }
  return tool_result({text}, outcome.status != 0).raw("structuredContent", facts.str());
}

Result<Strings> SandboxTools::read(const JsonValue& arguments) const {
  const std::string& path = arguments["path"].text();
  const uint64_t offset = arguments["offset"].number();
  const uint64_t length = number_or(arguments["length"], kMaxReadBytes);
  const client::FileContent file = TRY(client::read_inside(sandbox_, path, length + 1, offset));
  const bool has_more = file.bytes.size() > length;
  std::string_view part = std::string_view(file.bytes).substr(0, length);
  const bool is_text = arguments["encoding"].text() != "base64";
  if (is_text && contains(part, '\0'))
    return fail(path + " is not text", "read it with the encoding base64");
  if (is_text && has_more && !whole_characters(part).empty()) part = whole_characters(part);
  Strings blocks = {is_text ? std::string(part) : to_base64(part)};
  if (has_more) {
    blocks.push_back(concat("[the file has ", counted(file.size, "byte"), "; go on at offset ",
                            offset + part.size(), "]"));
  }
  return blocks;
}

Result<Strings> SandboxTools::write(const JsonValue& arguments) const {
  const std::string& content = arguments["content"].text();
  const auto bytes = arguments["encoding"].text() == "base64" ? from_base64(content) : content;
  if (!bytes) return fail("content: it is not base64");
  TRY(client::write_inside(sandbox_, arguments["path"].text(), *bytes));
  return Strings{
      concat("wrote ", counted(bytes->size(), "byte"), " to ", arguments["path"].text())};
}

Result<Strings> SandboxTools::list(const JsonValue& arguments) const {
  const client::DirectoryListing listing =
      TRY(client::list_inside(sandbox_, arguments["path"].text(), kMaxListed));
  std::string text;
  size_t count = 0;
  for (const client::FileEntry& entry : listing.entries) {
    const std::string line = entry_line(entry);
    if (text.size() + line.size() > kMaxReadBytes) break;
    text += line;
    ++count;
  }
  if (listing.is_truncated || count < listing.entries.size())
    return Strings{text, concat("[these are the first ", count, "; for the rest, use exec]")};
  return Strings{text.empty() ? "[the directory is empty]" : text};
}

Result<Strings> SandboxTools::diff(const JsonValue& arguments) const {
  const std::string& project = sandbox_.record().project;
  const std::string& named = arguments["path"].text();
  Strings paths = named.empty() ? Strings() : Strings{named};
  if (!project.empty()) {
    const std::string path = absolute_path(project, named);
    if (!is_within(path, project)) return fail(path + " is outside the project");
    paths = path == project ? Strings() : Strings{relative_path(path, project)};
  }

  std::string text;
  const workspace::TextSink sink = [&](std::string_view piece) -> Result<> {
    text += piece;
    return text.size() > kMaxReadBytes ? fail("that is enough") : Result<>();
  };
  workspace::DiffRequest request{.paths = paths, .is_for_sandbox = true};
  if (arguments["stat"].flag()) request.form = workspace::DiffRequest::Form::kStatistics;
  const auto written = client::Changes(host_, state_, sandbox_.record()).diff(request, sink);
  if (text.size() > kMaxReadBytes) {
    return Strings{std::string(whole_characters(std::string_view(text).substr(0, kMaxReadBytes))),
                   "[the rest is left out; ask for stat, or for one path]"};
  }
  TRY(written);
  return Strings{text.empty() ? "[there are no changes]" : text};
}

}  // namespace redoubt::mcp
