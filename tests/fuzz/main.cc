#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "target.h"

// One program has all the targets. With no arguments it lists them. Otherwise it takes a target's
// name, a directory for the corpus, and any of libFuzzer's options.
namespace redoubt {
namespace {

void (*chosen)(std::string_view) = nullptr;

bool choose_target(const Strings& arguments) {
  for (const auto& group :
       {protocol_targets(), broker_targets(), observer_targets(), link_targets(), text_targets(),
        scan_targets(), build_targets(), image_targets(), live_targets(), microvm_targets(),
        server_targets(), workspace_targets()}) {
    for (const FuzzTarget& target : group) {
      if (arguments.empty()) std::cout << target.name << '\n';
      if (arguments.size() < 2 || arguments[0] != target.name) continue;
      chosen = target.run;
      if (std::filesystem::is_regular_file(arguments[1])) return true;
      std::filesystem::create_directories(arguments[1]);
      for (size_t i = 0; i < target.seeds.size(); ++i)
        std::ofstream(concat(arguments[1], "/seed-", i)) << target.seeds[i];
    }
  }
  return chosen != nullptr;
}

}  // namespace
}  // namespace redoubt

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  if (!redoubt::choose_target({*arguments + 1, *arguments + *count})) {
    std::cout.flush();
    std::_Exit(*count == 1 ? 0 : 2);
  }
  (*arguments)[1] = (*arguments)[0];
  ++*arguments;
  --*count;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  redoubt::chosen({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
