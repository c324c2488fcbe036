#pragma once

#include "backend/microvm/boot/kernel.h"

// What a microVM needs of this machine, beside a kernel (find_kernel). Each failure has its fix.
// Nothing is started or opened to find out.
namespace redoubt::backend {

constexpr const char* kKvmDevice = "/dev/kvm";

// QEMU's path.
Result<std::string> find_qemu();
Result<> check_kvm_access();

enum class Package : uint8_t { kQemu, kKernel, kDiskTools };
// As this distribution has it.
std::string install_command(Package package);

}  // namespace redoubt::backend
