#include "approvals/command_asker.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/encoding.h"
#include "base/file.h"
#include "policy/values.h"

namespace redoubt::approvals {
namespace {

constexpr size_t kMaxOutputSize = kMiB;

Answer denial(std::string reason) {
  return {.by = std::string(Approvals::kByCommand), .reason = std::move(reason)};
}

bool says_no(std::string_view line) {
  constexpr std::string_view kWords[] = {"deny",   "denied",  "no",     "not",
                                         "n",      "false",   "reject", "rejected",
                                         "refuse", "refused", "block",  "blocked"};
  const auto start = std::ranges::find_if(line, is_alphanumeric);
  const std::string word(start, std::find_if_not(start, line.end(), is_alphanumeric));
  return contains(kWords, lower_case(word));
}

bool is_known_field(const JsonValue& field) {
  return contains(Strings{"verdict", "scope", "read_only", "reason"}, field.key());
}

// Runs on a thread of its own, so that the supervisor's waitpid does not reap the command.
Result<Answer> run_command(Program program, const std::string& question, const Fd& lifeline) {
  const Fd input = TRY(memory_file(question));
  const Fd output = TRY(memory_file(""));
  program.descriptors = {input.get(), output.get(), -1};
  program.prepare = [] { return check(setsid(), "cannot leave the terminal"); };
  const pid_t child = TRY(spawn(program));
  const Fd handle(static_cast<int>(syscall(SYS_pidfd_open, child, 0)));
  std::array<pollfd, 2> waits{
      {{.fd = handle.get(), .events = POLLIN}, {.fd = lifeline.get(), .events = POLLIN}}};
  if (handle) TEMP_FAILURE_RETRY(poll(waits.data(), waits.size(), -1));
  if (waits[0].revents == 0) kill(-child, SIGKILL);
  const int status = wait_for_exit(child);
  return read_command_answer(status, TRY(read_file(proc_path(output.get()), kMaxOutputSize)));
}

}  // namespace

Answer read_command_answer(int status, std::string_view output) {
  const Result<std::string> decoded = decode_text(output, "", InvalidUtf8::kKeep);
  if (!decoded) {
    return denial(concat("the approval command's output, ", decoded.error().message, "; ",
                         decoded.error().fix));
  }
  const std::string text(trim(*decoded));
  // A command may print progress lines before its answer.
  const std::string_view last_line = trim(std::string_view(text).substr(text.rfind('\n') + 1));
  const JsonValue json =
      JsonValue::parse(text).value_or(JsonValue::parse(last_line).value_or(JsonValue()));
  const bool is_json = json.type() == JsonValue::Type::kObject;
  Answer answer = denial(is_json ? json["reason"].text() : std::string(cut(text, '\n').before));
  if (status != 0) return answer;
  // A command that says no, or cannot be understood, has not approved by exiting with 0.
  if (says_no(text) || says_no(last_line)) return answer;
  if (!is_json && (text.starts_with('{') || last_line.starts_with('{')))
    return denial("the approval command printed broken JSON");
  if (!std::ranges::all_of(json.items(), is_known_field))
    return denial("the approval command's JSON has more than verdict, scope, read_only and reason");
  if (json["verdict"].type() != JsonValue::Type::kNull && json["verdict"].text() != "allow")
    return answer;
  const JsonValue& read_only = json["read_only"];
  if (!contains(Strings{"null", "true", "false"}, read_only.str()))
    return denial("the approval command's read_only is neither true nor false");
  const bool has_scope = json["scope"].type() != JsonValue::Type::kNull;
  const Result<policy::Scope> scope =
      has_scope ? policy::parse_scope(json["scope"].text()) : policy::Scope::kOnce;
  return scope ? Answer{*scope, answer.by, "", read_only.flag()} : denial(scope.error().message);
}

Result<std::unique_ptr<CommandAsker>> CommandAsker::start(EventLoop& loop, Approvals& approvals,
                                                          const Strings& command, Environment host,
                                                          const std::string& workspace) {
  host["PATH"] = search_path_outside(variable(host, "PATH"), workspace);
  const std::string& name = command[0];
  Program program{.path = name.starts_with('/') ? name : find_program(name, host["PATH"]),
                  .arguments = command,
                  .environment = std::move(host)};
  if (program.path.empty() || access(program.path.c_str(), X_OK) < 0) {
    return fail(concat("the approval command ", name, " is not a program that can be run"),
                "install it outside the project, or give its full path and make it executable");
  }
  std::unique_ptr<CommandAsker> asker(
      new CommandAsker(approvals, std::move(program), TRY(Background::create(loop))));
  approvals.add_asker([self = asker.get()] { self->keep_up(); });
  return asker;
}

void CommandAsker::keep_up() {
  const std::vector<OpenQuestion> open = approvals_.open_questions();
  std::erase_if(running_, [&](const auto& running) {
    return std::ranges::find(open, running.first, &OpenQuestion::id) == open.end();
  });
  for (const OpenQuestion& question : open) {
    if (running_.contains(question.id)) continue;
    if (const auto launched = launch(question); !launched)
      deliver(question.id, denial(launched.error().message));
  }
}

Result<> CommandAsker::launch(const OpenQuestion& question) {
  FdPair lifeline = TRY(make_pipe());
  running_[question.id] = std::move(lifeline.second);
  background_->run([this, program = program_, id = question.id, text = question.json().str() + "\n",
                    end = std::make_shared<Fd>(std::move(lifeline.first))]() -> Background::Sequel {
    const Result<Answer> answer = run_command(program, text, *end);
    return [this, id, answer] {
      deliver(id,
              answer ? *answer : denial("the approval command failed: " + answer.error().message));
    };
  });
  return {};
}

// If the command's scope is wider than the question allows, the action is still approved once.
// But an answer for reading only approves nothing that is not a read.
void CommandAsker::deliver(const std::string& id, const Answer& answer) {
  if (approvals_.answer(id, answer) || !answer.approves()) return;
  if (approvals_.answer(id, {policy::Scope::kOnce, answer.by, "", answer.is_read_only})) return;
  ignore_failure(approvals_.answer(id, denial("only reading is approved")));
}

}  // namespace redoubt::approvals
