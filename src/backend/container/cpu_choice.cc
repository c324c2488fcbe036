#include "backend/container/cpu_choice.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>

namespace redoubt::backend {

// A claim is an abstract socket's name, which the kernel frees however its owner ends. It is only a
// hint: nothing listens there, and the last round takes any CPU.
bool CpuChoice::claim(int cpu, int round) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = concat("redoubt-cpu-", cpu, "-", round)
                            .copy(&address.sun_path[1], sizeof address.sun_path - 1);
  Fd claimed(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(claimed.get(), reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length)) < 0) {
    return false;
  }
  claims_.push_back(std::move(claimed));
  return true;
}

Result<> CpuChoice::pin(pid_t process, size_t count) {
  constexpr int kLastRound = 8;
  cpu_set_t available;
  TRY(check(sched_getaffinity(0, sizeof available, &available), "cannot list the CPUs"));
  if (count >= static_cast<size_t>(CPU_COUNT(&available))) return {};
  cpu_set_t chosen;
  CPU_ZERO(&chosen);
  // Starting from the current one spreads sandboxes that cannot see each other's claims.
  const int first = std::max(sched_getcpu(), 0);
  for (int round = 0; cpus_.size() < count; ++round) {
    for (int step = 0; step < CPU_SETSIZE && cpus_.size() < count; ++step) {
      const int cpu = (first + step) % CPU_SETSIZE;
      if (!CPU_ISSET(cpu, &available) || CPU_ISSET(cpu, &chosen)) continue;
      if (round < kLastRound && !claim(cpu, round)) continue;
      CPU_SET(cpu, &chosen);
      cpus_.push_back(cpu);
    }
  }
  std::ranges::sort(cpus_);
  return check(sched_setaffinity(process, sizeof chosen, &chosen), "cannot limit the CPUs");
}

}  // namespace redoubt::backend
