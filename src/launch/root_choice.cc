#include "launch/root_choice.h"

#include "policy/ceiling.h"
#include "store/id_range.h"

namespace redoubt::launch {
namespace {

Result<> check_kept_root(const RunRequest& request, const store::SandboxRecord& record) {
  if (request.root && !record.is_root) {
    return fail(concat("the sandbox ", record.name, " began without --root"),
                "leave --root out, or choose another name");
  }
  const auto spelled = [](const std::string& user) { return user.empty() ? "root" : user; };
  if (record.is_root && !request.user.empty() && request.user != spelled(record.user)) {
    return fail(concat("the sandbox ", record.name, " has the user ", spelled(record.user)),
                "leave --user out, and change user inside with su or sudo");
  }
  return {};
}

}  // namespace

Result<bool> choose_root(const RunRequest& request, const std::optional<store::StoredSandbox>& kept,
                         const std::optional<image::Image>& image, const policy::Policy& policy) {
  if (kept) TRY(check_kept_root(request, kept->record()));
  const bool is_root = kept ? kept->record().is_root : request.root;
  if (!is_root && !request.user.empty())
    return fail_input("--user chooses among the users of a --root sandbox", "add --root");
  if (!is_root) return false;
  TRY(policy::check_root_allowed(policy));
  if (!image || image->record.uses_host_system) {
    return fail_input("--root needs an image, since the host's system cannot be changed",
                      "redoubt image pull debian:stable, and add --image debian:stable");
  }
  TRY(image::require_owners(*image, kept ? kept->record().image : request.image));
  if (kept) TRY(store::check_id_range(*kept));
  TRY(confine::find_id_map());
  return true;
}

Result<> plan_root_ids(backend::LaunchPlan& plan, const store::SandboxRecord& record) {
  confine::IdMap ids = TRY(confine::find_id_map(record.own_uid, record.own_gid));
  ids.users.own_on_host = plan.on_host.uid;
  ids.groups.own_on_host = plan.on_host.gid;
  plan.root_ids = ids;
  plan.inside = {.uid = record.own_uid, .gid = record.own_gid};
  return {};
}

}  // namespace redoubt::launch
