#include "terminal/restorer.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/process.h"

namespace redoubt::terminal {

struct TerminalRestorer::Notes {
  bool is_raw = false;
  termios original{};
  termios raw{};
  size_t undo_size = 0;
  std::array<char, 2048> undo{};
};

namespace {

[[noreturn]] void keep_watch(const TerminalRestorer::Notes& notes, int input, int output,
                             int lifeline) {
  prctl(PR_SET_NAME, "redoubt-tty");
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  // A process group of its own, in case redoubt's whole job is what gets killed.
  setpgid(0, 0);
  if (!place_descriptors({input, output, lifeline})) _exit(1);
  close_range(3, ~0U, 0);
  ignore_failure(read_all(2, 1));

  ignore_failure(write_all(1, {notes.undo.data(), notes.undo_size}));
  // A shell that has already set up its own line editing is left alone.
  if (termios now{}; notes.is_raw && tcgetattr(0, &now) == 0 && now.c_lflag == notes.raw.c_lflag) {
    tcsetattr(0, TCSAFLUSH, &notes.original);
  }
  _exit(0);
}

}  // namespace

Result<std::unique_ptr<TerminalRestorer>> TerminalRestorer::start(int input, int output) {
  std::unique_ptr<TerminalRestorer> restorer(new TerminalRestorer);
  void* memory =
      mmap(nullptr, sizeof(Notes), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return fail_errno("cannot guard the terminal");
  restorer->notes_ = new (memory) Notes;
  FdPair lifeline = TRY(make_pipe());
  restorer->pid_ = fork();
  TRY(check(restorer->pid_, "cannot guard the terminal"));
  if (restorer->pid_ == 0) keep_watch(*restorer->notes_, input, output, lifeline.first.get());
  restorer->lifeline_ = std::move(lifeline.second);
  return restorer;
}

TerminalRestorer::~TerminalRestorer() {
  lifeline_.close();
  if (pid_ > 0) wait_for_exit(pid_);
  if (notes_ != nullptr) munmap(notes_, sizeof(Notes));
}

void TerminalRestorer::note_raw(const termios& original, const termios& raw) {
  notes_->raw = raw;
  notes_->original = original;
  notes_->is_raw = true;
}

void TerminalRestorer::note_restored() {
  *notes_ = {};
}

void TerminalRestorer::note_modes(std::string_view undo) {
  notes_->undo_size = undo.copy(notes_->undo.data(), notes_->undo.size());
}

}  // namespace redoubt::terminal
