// The build runs this program to turn the tables beside it into the BPF that redoubt embeds.

#include "base/directory.h"
#include "base/report.h"
#include "confine/rules/filter_compiler.h"

namespace redoubt::confine {
namespace {

Result<> write_filters(const std::string& architecture, const std::string& path) {
  const Directory directory = TRY(Directory::open(path));
  for (const auto& [name, policy] : {std::pair{"sandbox_filter.bpf", sandbox_syscalls()},
                                     {"pinned_sandbox_filter.bpf", pinned_sandbox_syscalls()},
                                     {"gateway_filter.bpf", gateway_syscalls()},
                                     {"publisher_filter.bpf", publisher_syscalls()},
                                     {"git_filter.bpf", git_syscalls()},
                                     {"stream_filter.bpf", stream_syscalls()},
                                     {"unpack_filter.bpf", unpack_syscalls()},
                                     {"pack_filter.bpf", pack_syscalls()},
                                     {"workspace_filter.bpf", workspace_syscalls()}}) {
    const std::vector<sock_filter> program = TRY(compile_filter(policy, architecture));
    TRY(directory.replace(name, {reinterpret_cast<const char*>(program.data()),
                                 program.size() * sizeof(sock_filter)}));
  }
  return {};
}

}  // namespace
}  // namespace redoubt::confine

int main(int argc, char** argv) {
  const auto written = argc == 3 ? redoubt::confine::write_filters(argv[1], argv[2])
                                 : redoubt::fail("usage: compile-filters ARCHITECTURE DIRECTORY");
  if (!written) redoubt::say(written.error());
  return written ? 0 : 1;
}
