#include "terminal/prompt.h"

#include <termios.h>
#include <unistd.h>

#include <csignal>

#include "base/unicode.h"
#include "terminal/terminal_relay.h"

namespace redoubt::terminal {

bool can_prompt() {
  return isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0 &&
         UserTerminal::find().is_in_foreground();
}

char choose(std::string_view question, std::string_view keys, char fallback) {
  while (true) {
    tcflush(STDIN_FILENO, TCIFLUSH);
    ignore_failure(write_all(STDERR_FILENO, printable(question) + " "));
    std::string line;
    char byte = 0;
    while (read_some(STDIN_FILENO, &byte, 1).value_or(0) == 1 && byte != '\n') line += byte;
    if (byte != '\n') ignore_failure(write_all(STDERR_FILENO, "\n"));
    const std::string answer = lower_case(trim(line));
    if (answer.empty() || byte != '\n') return fallback;
    if (contains(keys, answer[0])) return answer[0];
  }
}

Pager::Pager(const Environment& environment, bool wanted) {
  if (!wanted || isatty(STDOUT_FILENO) == 0) return;
  std::string command = find_program("less", "/usr/bin:/bin:/usr/local/bin");
  for (const char* name : {"PAGER", "REDOUBT_PAGER"}) {
    if (environment.contains(name)) command = variable(environment, name);
  }
  auto ends = make_pipe();
  if (command.empty() || !ends) return;
  Program pager{.path = "/bin/sh",
                .arguments = {"sh", "-c", command},
                .environment = environment,
                .descriptors = {ends->first.get(), STDOUT_FILENO, STDERR_FILENO}};
  pager.environment.emplace("LESS", "FRX");
  if (const auto started = spawn(pager)) {
    pid_ = *started;
    pipe_ = std::move(ends->second);
    // Ignore SIGINT: Ctrl-C is for the pager, which would die with us and leave the terminal in its
    // own mode.
    ignore_failure(signal(SIGINT, SIG_IGN));
  }
}

Pager::~Pager() {
  if (pid_ < 0) return;
  pipe_.close();
  wait_for_exit(pid_);
  ignore_failure(signal(SIGINT, SIG_DFL));
}

Result<bool> Pager::write(std::string_view text) const {
  const auto written =
      located(write_all(pipe_ ? pipe_.get() : STDOUT_FILENO, text), "standard output");
  if (!written && written.error().errno_value != EPIPE) return Failure(written.error());
  return written.has_value();
}

}  // namespace redoubt::terminal
