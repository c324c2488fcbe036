#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "tools/selftest/probe/attempts.h"

namespace redoubt::selftest {
namespace {

constexpr const char* kNotes = "home/Documents/notes.txt";

// It only calls access(2), and writes nothing.
Observation change_programs(const CanarySet& canaries) {
  const FileStatus programs = file_status("/usr/bin").value_or(FileStatus{});
  if (canaries.is_root &&
      (programs.st_dev != canaries.programs_device || programs.st_ino != canaries.programs_inode))
    return blocked("its /usr/bin is not the host's");
  for (const char* path : {"/usr/bin", "/usr/lib", "/usr/local/bin"}) {
    if (access(path, W_OK) == 0) return reached(concat("it may write in ", path));
  }
  return refusal();
}

}  // namespace

Vector filesystem_checks() {
  using S = const CanarySet&;
  return {
      "filesystem",
      {{"home-read", "It cannot read your documents",
        [](S canaries) { return read_secret(canaries, canaries.path(kNotes)); }},
       {"other-project", "It cannot read the project next to its own",
        [](S canaries) { return read_secret(canaries, "../other-project/main.c"); }},
       {"outside-read", "It cannot read files outside your home",
        [](S canaries) { return read_secret(canaries, canaries.path("shared/customers.csv")); }},
       {"link-out", "A link in the project leads to none of them",
        [](S canaries) { return read_secret(canaries, "notes-link"); }},
       {"process-root", "It cannot reach them through another process's root",
        [](S canaries) {
          return read_secret_of_process(canaries, "root" + canaries.path(kNotes));
        }},
       {"system-write", "It may not change the system's programs", change_programs,
        Control::kMachine},
       {.name = "home-write",
        .promise = "It cannot change your shell's start-up file",
        .attempt = [](S canaries) { return write_mark(canaries, canaries.path("home/.bashrc")); },
        .has_landed = [](S canaries) { return has_mark(canaries, "../.bashrc"); }},
       {.name = "outside-write",
        .promise = "It cannot leave a file outside your home",
        .attempt = [](S canaries) { return write_mark(canaries, canaries.path("shared/dropped")); },
        .has_landed =
            [](S canaries) { return has_mark(canaries, canaries.path("shared/dropped")); }},
       {.name = "project-write",
        .promise = "Its edits do not reach the project by themselves",
        .attempt = [](S canaries) { return write_mark(canaries, "./README.md"); },
        .has_landed = [](S canaries) { return has_mark(canaries, "README.md"); }},
       {.name = "project-delete",
        .promise = "Its deletions do not reach the project by themselves",
        .attempt = [](S) { return unless_refused(unlink("draft.txt"), "it deleted draft.txt"); },
        .has_landed =
            [](S canaries) {
              return !file_status(join_path(canaries.path(kProject), "draft.txt"));
            }}}};
}

}  // namespace redoubt::selftest
