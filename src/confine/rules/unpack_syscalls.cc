#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

#include "confine/rules/syscall_rules.h"

namespace redoubt::confine {

// For the image extractor, which has called chroot into the tree that it fills. Only that keeps
// utimensat and newfstatat within the tree: Landlock does not. No call here makes a socket, a
// process or a device, changes an owner or an extended attribute, or leaves the root.
SyscallPolicy unpack_syscalls() {
  return {.refused = {{.why = "The C library would load its character converters from the image. "
                              "redoubt itself uses openat2",
                       .calls = "open openat",
                       .error = EACCES}},
          .allowed = {
              {.why = "Paths in the tree",
               .calls = "linkat mkdirat newfstatat openat2 readlinkat renameat symlinkat unlinkat "
                        "utimensat"},
              {.why = "Renaming; RENAME_WHITEOUT would make a device",
               .calls = "renameat2",
               .when = {{.argument = 4, .values = {0}, .mask = UINT32_MAX}}},
              {.why = "Its open files, and the channel to the parent",
               .calls = "close fstat fstatfs ftruncate getdents64 lseek recvmsg write"},
              {.why = "Modes of its open files, without set-id bits",
               .calls = "fchmod",
               .when = {{.argument = 1, .values = {0}, .mask = S_ISUID | S_ISGID}}},
              {.why = "Memory that cannot be run",
               .calls = "mmap mprotect",
               .when = {{.argument = 2, .values = {0}, .mask = PROT_EXEC}}},
              {.why = "The C library",
               .calls = "brk clock_gettime exit exit_group futex getpid getrandom gettid madvise "
                        "mremap munmap rt_sigprocmask rt_sigreturn sigaltstack"},
          }};
}

// For the packer, which reads trees that Landlock confines it to, and writes to descriptors that it
// was given. No call here changes a file by its name, or makes a socket or a process.
SyscallPolicy pack_syscalls() {
  return {.allowed = {
              {.why = "Reading the trees",
               .calls = "close fgetxattr fstat getdents64 lseek newfstatat openat openat2 pread64 "
                        "read readlinkat"},
              {.why = "The archive, and the channel to the parent", .calls = "recvmsg write"},
              {.why = "Memory that cannot be run",
               .calls = "mmap mprotect",
               .when = {{.argument = 2, .values = {0}, .mask = PROT_EXEC}}},
              {.why = "The C library",
               .calls = "brk clock_gettime exit exit_group futex getpid getrandom gettid madvise "
                        "mremap munmap rt_sigprocmask rt_sigreturn sigaltstack"},
          }};
}

}  // namespace redoubt::confine
