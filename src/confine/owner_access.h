#pragma once

#include <functional>
#include <type_traits>

#include "base/directory.h"
#include "ipc/message.h"

namespace redoubt::confine {

// The role of the process that exists only while an OwnerAccess gets its user namespace.
constexpr const char* kNamespaceHolderRole = "--hold-namespace";
int run_namespace_holder();

// The way to files that belong to any id of a --root sandbox: a user namespace whose capabilities
// let a process read, chown and delete them. Ids in it are the host's, so stat and chown work with
// IdMap::on_host, and geteuid stays the same. Files of all other users show as nobody's.
// To start a worker in it, see WorkerSpec.
class OwnerAccess {
 public:
  // No more than the caller's own rights. That is enough without --root.
  OwnerAccess() = default;
  // Over the range of find_id_map, if `is_needed`. Root needs no namespace. Anyone else pays for
  // three short processes.
  static Result<OwnerAccess> open(bool is_needed = true);
  // The user namespace of a sandbox's process, in which its entries in /proc can be read too. Ids
  // there are the sandbox's.
  static Result<OwnerAccess> of_process(pid_t process);

  // Calls a function that returns a Result of anything that ipc/message.h can carry. In a
  // namespace it runs in a forked child, so only its result and its effects on files last.
  template <typename Function>
  auto run(const Function& function) const -> decltype(function()) {
    if (!namespace_) return function();
    using Value = typename decltype(function())::value_type;
    const std::string bytes = TRY(run_in_child([&]() -> Result<std::string> {
      ipc::FieldWriter writer;
      if constexpr (std::is_void_v<Value>) {
        TRY(function());
      } else {
        writer(TRY(function()));
      }
      return writer.take_bytes();
    }));
    if constexpr (std::is_void_v<Value>) {
      return {};
    } else {
      Value value{};
      ipc::FieldReader reader(bytes);
      reader(value);
      return value;
    }
  }

  // For a child that is about to exec: enters the namespace, and keeps the capabilities over files
  // across the exec. `descriptor` is a copy of fd().
  static Result<> enter_before_exec(int descriptor);
  // Negative where there is no namespace.
  int fd() const { return namespace_.get(); }

 private:
  explicit OwnerAccess(Fd user_namespace) : namespace_(std::move(user_namespace)) {}
  Result<std::string> run_in_child(const std::function<Result<std::string>()>& function) const;

  Fd namespace_;
};

// As Directory::remove, and with an OwnerAccess if that meets files of other owners.
Result<> remove_as_any_owner(const Directory& parent, const std::string& relative);

}  // namespace redoubt::confine
