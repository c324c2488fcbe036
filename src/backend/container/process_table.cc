#include "backend/container/process_table.h"

#include <fcntl.h>

#include "base/directory.h"

namespace redoubt::backend {

std::string process_file(pid_t pid, std::string_view name) {
  return read_file(concat("/proc/", pid, "/", name)).value_or("");
}

std::string process_link(pid_t pid, std::string_view name) {
  return read_link(AT_FDCWD, concat("/proc/", pid, "/", name)).value_or("");
}

uint64_t process_field(std::string_view text, std::string_view key) {
  const std::string label = concat("\n", key, ":");
  const size_t at = text.find(label);
  if (at == std::string_view::npos) return 0;
  std::string_view line = cut(text.substr(at + label.size()), '\n').before;
  if (line.ends_with(" kB")) line.remove_suffix(3);
  return parse_unsigned(line.substr(line.find_last_of(" \t") + 1)).value_or(0);
}

std::vector<Task> tasks_beneath(pid_t init) {
  std::vector<Task> tasks;
  std::vector<pid_t> pending = {init};
  while (!pending.empty()) {
    const pid_t process = pending.back();
    pending.pop_back();
    const auto threads =
        Directory::open(concat("/proc/", process, "/task")).and_then(&Directory::entries);
    if (!threads) continue;
    for (const DirectoryEntry& thread : *threads) {
      if (process != init) {
        tasks.push_back({process, static_cast<pid_t>(parse_unsigned(thread.name).value_or(0))});
      }
      for (const std::string& child :
           split(process_file(process, concat("task/", thread.name, "/children")), ' ')) {
        pending.push_back(static_cast<pid_t>(parse_unsigned(child).value_or(0)));
      }
    }
  }
  return tasks;
}

}  // namespace redoubt::backend
