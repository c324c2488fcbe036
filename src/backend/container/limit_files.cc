#include "backend/container/limit_files.h"

#include <map>

#include "backend/container/cgroup.h"
#include "base/file.h"

namespace redoubt::backend {
namespace {

// Files are rewritten in place, so a number keeps its width and no reader sees a line shift.
std::string meminfo_line(std::string_view key, uint64_t number, bool is_size) {
  constexpr size_t kWidth = 28;
  const std::string digits = concat(number);
  const size_t taken = std::min(key.size() + digits.size(), kWidth - 1);
  return concat(key, ":", std::string(kWidth - taken, ' '), digits, is_size ? " kB\n" : "\n");
}

std::string meminfo_text(std::string_view of_host, uint64_t total, uint64_t used) {
  const uint64_t unused = total - used;
  const std::map<std::string_view, uint64_t> sizes = {
      {"MemTotal", total},    {"MemFree", unused},    {"MemAvailable", unused},
      {"Active", used},       {"Active(anon)", used}, {"AnonPages", used},
      {"CommitLimit", total}, {"Committed_AS", used}};
  std::string text;
  for (const std::string& line : split(of_host, '\n')) {
    const std::string_view key = cut(line, ':').before;
    if (key == "Hugepagesize" || key == "VmallocTotal") {
      text += line + "\n";
    } else {
      text +=
          meminfo_line(key, sizes.contains(key) ? sizes.at(key) / kKiB : 0, line.ends_with(" kB"));
    }
  }
  return text;
}

bool is_among(std::string_view number, const std::vector<int>& cpus) {
  const auto cpu = parse_unsigned(trim(number));
  return cpu && contains(cpus, static_cast<int>(*cpu));
}

}  // namespace

LimitFiles cgroup_limit_files(const policy::Limits& limits) {
  std::map<std::string, std::string> values = {{"cgroup.controllers", "cpu memory pids"},
                                               {"memory.max", "max"},
                                               {"memory.high", "max"},
                                               {"cpu.max", "max 100000"},
                                               {"pids.max", "max"}};
  for (const std::string controller : {"memory", "pids", "cpu"}) {
    for (auto& [file, value] : control_settings(controller, limits, 2))
      values[file] = std::move(value);
    for (auto& [file, value] : control_settings(controller, limits, 1))
      values[concat(controller, "/", file)] = std::move(value);
  }
  // libuv ignores a cgroup v1 memory limit unless the soft limit is there too.
  if (limits.memory_bytes)
    values["memory/memory.soft_limit_in_bytes"] = concat(*limits.memory_bytes);
  LimitFiles files;
  files.reserve(values.size());
  for (const auto& [name, value] : values) files.push_back({"cgroup/" + name, value + "\n"});
  return files;
}

LimitFiles memory_usage_files(std::string_view meminfo, uint64_t total, uint64_t used) {
  used = std::min(used, total);
  return {{"limits/meminfo", meminfo_text(meminfo, total, used), "proc/meminfo"},
          {"cgroup/memory.current", concat(used, "\n")},
          {"cgroup/memory/memory.usage_in_bytes", concat(used, "\n")}};
}

// Each CPU has a paragraph, which begins with "processor : NUMBER".
LimitFile cpuinfo_file(std::string_view cpuinfo, const std::vector<int>& cpus) {
  LimitFile file{.name = "limits/cpuinfo", .covers = "proc/cpuinfo"};
  bool is_shown = true;
  for (Halves line{.after = cpuinfo}; !line.after.empty();) {
    line = cut(line.after, '\n');
    const Halves field = cut(line.before, ':');
    if (trim(field.before) == "processor") is_shown = is_among(field.after, cpus);
    if (is_shown) file.text += concat(line.before, "\n");
    is_shown = is_shown || line.before.empty();
  }
  return file;
}

// The first line, "cpu", has the sums of the lines "cpuNUMBER".
LimitFile stat_file(std::string_view stat, const std::vector<int>& cpus) {
  std::vector<uint64_t> sums;
  std::string rest;
  for (const std::string& line : split(stat, '\n')) {
    if (line.starts_with("cpu")) {
      const Strings columns = split(line, ' ');
      if (!is_among(columns[0].substr(3), cpus)) continue;
      sums.resize(columns.size() - 1);
      for (size_t i = 0; i < sums.size(); ++i)
        sums[i] += parse_unsigned(columns[i + 1]).value_or(0);
    }
    rest += line + "\n";
  }
  std::string first = "cpu ";
  for (const uint64_t sum : sums) first += concat(" ", sum);
  return {"limits/stat", concat(first, "\n", rest), "proc/stat"};
}

LimitFile online_cpus_file(const std::vector<int>& cpus) {
  Strings numbers;
  numbers.reserve(cpus.size());
  for (const int cpu : cpus) numbers.push_back(concat(cpu));
  return {"limits/online", join(numbers, ",") + "\n", "sys/devices/system/cpu/online"};
}

}  // namespace redoubt::backend
