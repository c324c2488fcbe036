#pragma once

#include "base/process.h"
#include "rootfs/layout.h"

// What programs expect of any machine, made up for one sandbox.
namespace redoubt::rootfs {

// It follows from the sandbox's id alone: a kept sandbox keeps it, and it tells nothing of the
// host.
void add_machine_id(Layout& layout, const std::string& sandbox_id);

// For runtimes that do not keep to the size of the machine by themselves. A value that is set
// stays.
void add_limit_variables(Environment& environment, const policy::Limits& limits);

}  // namespace redoubt::rootfs
