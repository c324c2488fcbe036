#pragma once

#include "base/process.h"
#include "rootfs/layout.h"

// What programs expect of any machine, made up for one sandbox.
namespace redoubt::rootfs {

// The machine id is derived from the sandbox's id alone: it is stable, and reveals nothing about
// the host.
void add_machine_id(Layout& layout, const std::string& sandbox_id);

// For runtimes that do not detect the limits by themselves. A variable that is already set stays.
void add_limit_variables(Environment& environment, const policy::Limits& limits);

}  // namespace redoubt::rootfs
