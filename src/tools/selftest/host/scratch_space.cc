#include "tools/selftest/host/scratch_space.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/crypto.h"
#include "base/event_loop.h"
#include "base/path.h"
#include "base/units.h"
#include "confine/owner_access.h"

namespace redoubt::selftest {
namespace {

constexpr size_t kLongestQuote = 600;
constexpr size_t kMostOutput = 4 * kMiB;

Result<> take_terminal(int master) {
  TRY(check(setsid(), "cannot start a session"));
  // Without a controlling terminal, the check of typing into it would have no control.
  const int terminal = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (terminal >= 0) ioctl(terminal, TIOCSCTTY, 0);
  return {};
}

}  // namespace

Error Ran::last_words() const {
  Strings lines = split(output, '\n');
  Error error;
  if (!lines.empty() && lines.back().starts_with("  fix: ")) {
    error.fix = trim(cut(lines.back(), ':').after);
    lines.pop_back();
  }
  if (lines.empty()) return {.message = concat("it said nothing, and exited with ", status)};
  const std::string& last = lines.back();
  error.message = trim(last.starts_with("redoubt: ") ? cut(last, ' ').after : last);
  error.message.resize(std::min(error.message.size(), kLongestQuote));
  return error;
}

Result<std::unique_ptr<ScratchSpace>> ScratchSpace::open(const std::string& parent,
                                                         std::string_view prefix) {
  std::unique_ptr<ScratchSpace> scratch(new ScratchSpace);
  sigset_t ending;
  sigemptyset(&ending);
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&ending, number);
  }
  pthread_sigmask(SIG_BLOCK, &ending, &scratch->former_mask_);
  scratch->signals_ = TRY(own(signalfd(-1, &ending, SFD_CLOEXEC), "cannot watch for signals"));
  scratch->parent_ = TRY(Directory::open(TRY(real_path(parent))));
  scratch->directory_ =
      TRY(scratch->parent_.make_subdirectory(concat(prefix, to_hex(random_bytes(6)))));
  return scratch;
}

ScratchSpace::~ScratchSpace() {
  if (!directory_.path().empty())
    ignore_failure(confine::remove_as_any_owner(parent_, base_name(directory_.path())));
  pthread_sigmask(SIG_SETMASK, &former_mask_, nullptr);
}

// Until the child has ended, since what it leaves running may keep the pipe open.
Result<std::string> ScratchSpace::collect(pid_t child, const Fd& output, int seconds) const {
  const Fd handle = TRY(own(syscall(SYS_pidfd_open, child, 0), "cannot watch a process"));
  EventLoop loop;
  std::string text;
  std::optional<Result<>> ending;
  const auto read_more = [&] {
    std::array<char, 16 * kKiB> bytes{};
    const size_t count = read_some(output.get(), bytes.data(), bytes.size()).value_or(0);
    if (count == 0) loop.forget(output.get());
    text.append(bytes.data(), count);
    return count > 0;
  };
  loop.watch(output.get(), read_more);
  loop.watch(handle.get(), [&] { ending = Result<>(); });
  loop.watch(signals_.get(), [&] { ending = fail("interrupted"); });
  loop.after(seconds * int64_t{1000},
             [&] { ending = fail(concat("it had not ended after ", seconds, " s")); });
  while (!ending && text.size() <= kMostOutput) loop.turn();
  while (text.size() <= kMostOutput && wait_for(output.get(), POLLIN, 0) && read_more()) {
  }
  if (text.size() > kMostOutput) return fail("it printed more than " + format_bytes(kMostOutput));
  TRY(std::move(*ending));
  return text;
}

Result<Ran> ScratchSpace::run(Program program, int seconds) const {
  FdPair output = TRY(make_pipe());
  program.descriptors[STDOUT_FILENO] = program.descriptors[STDERR_FILENO] = output.second.get();
  Fd master = open_file("/dev/ptmx", O_RDWR).value_or(Fd());
  if (master && unlockpt(master.get()) == 0)
    master = TRY(duplicate(master.get(), static_cast<int>(program.descriptors.size())));
  program.prepare = [&] { return take_terminal(master.get()); };

  const pid_t child = TRY(spawn(program));
  output.second.close();
  auto text = collect(child, output.first, seconds);
  // Until the child is reaped, its pid, and so its process group's id, cannot be reused.
  kill(-child, SIGKILL);
  const int status = wait_for_exit(child);
  return Ran{status, TRY(std::move(text))};
}

Program redoubt_program(Strings arguments, Environment environment, std::string directory) {
  arguments.insert(arguments.begin(), "redoubt");
  return {.path = "/proc/self/exe",
          .arguments = std::move(arguments),
          .environment = std::move(environment),
          .directory = std::move(directory)};
}

}  // namespace redoubt::selftest
