#include "rootfs/root_sandbox.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/path.h"
#include "confine/owner_access.h"
#include "image/rooted_path.h"
#include "net/tls/server_verifier.h"
#include "rootfs/image_files.h"
#include "rootfs/trust_store.h"
#include "store/kept_home/kept_home.h"
#include "store/sandbox_trees.h"
#include "workspace/survey.h"

namespace redoubt::rootfs {
namespace {

constexpr const char* kSpareHome = "/home/agent";
constexpr size_t kLargestGroupFile = 2 * kMiB;

Result<ImageAccount> account_in(const image::Image& image, const std::string& user) {
  return find_account(user, image_file(image, "/etc/passwd"), image_file(image, "/etc/group"));
}

// A system account's home is often a directory of programs, or none at all.
std::string choose_root_home(const ImageAccount& account, const image::Image& image,
                             const std::string& project) {
  const std::string wanted = account.uid == 0 ? "/root" : account.home;
  std::string real = "/" + image::resolve_in_root(image.root, wanted).value_or("");
  const bool is_taken =
      contains(Strings{"/", "/nonexistent", "/home", "/var", "/run", "/workspace"}, real) ||
      std::ranges::any_of(Strings{"/bin", "/sbin", "/usr", "/etc", "/tmp", "/dev", project},
                          [&](const auto& tree) { return !tree.empty() && is_within(real, tree); });
  return is_taken || backend::is_kernel_interface(real) ? kSpareHome : real;
}

Result<> give_entry(const Directory& parent, const std::string& path, backend::Identity owner) {
  const auto entry = parent.open_file(path, O_PATH | O_NOFOLLOW);
  if (!entry) return entry.error().is_not_found() ? Result<>() : Failure(entry.error());
  return check(fchownat(entry->get(), "", owner.uid, owner.gid, AT_EMPTY_PATH), "cannot take back ",
               parent.path_of(path));
}

Result<> give_tree(const Directory& parent, const std::string& name, backend::Identity owner,
                   int depth) {
  const auto status = TRY(parent.status(name));
  if (!status) return {};
  if (status->st_uid != owner.uid) TRY(give_entry(parent, name, owner));
  if (!S_ISDIR(status->st_mode) || depth == workspace::kMaxTreeDepth) return {};
  const Directory directory = TRY(parent.subdirectory(name));
  for (const DirectoryEntry& entry : TRY(directory.entries()))
    TRY(give_tree(directory, entry.name, owner, depth + 1));
  return {};
}

// A kept home has no owners: all of it is the sandbox's user's when the next sandbox gets it.
Result<> reclaim_kept_paths(const Directory& sandbox, backend::Identity owner) {
  const auto terms = store::home_terms_of(sandbox).value_or(std::nullopt);
  const auto home = sandbox.subdirectory(store::StoredSandbox::kHomeName);
  if (!terms || !home) return {};
  std::set<std::string> tops;
  for (const policy::KeptPath& path : terms->selection.paths)
    tops.emplace(cut(path.pattern, '/').before);
  for (const std::string& name : tops) TRY(give_tree(*home, name, owner, 0));
  return {};
}

Result<> make_first_directories(const store::StoredSandbox& sandbox, const image::Image& image) {
  const auto make = [&](const char* name, mode_t mode) -> Result<> {
    const Directory made = TRY(sandbox.directory().make_subdirectory(name));
    return check(fchmod(made.fd(), mode | S_IRWXU), "cannot set the mode of ", made.path());
  };
  const auto home = image.root.find(sandbox.record().root_home.substr(1)).value_or(std::nullopt);
  TRY(make(store::StoredSandbox::kHomeName, home ? home->entry.mode & 0777 : 0700));
  return sandbox.record().project.empty() ? make(store::StoredSandbox::kScratchName, 0755)
                                          : Result<>();
}

}  // namespace

Result<> describe_root(store::SandboxRecord& record, const image::Image& image,
                       const std::string& user, bool user_owns_files) {
  const ImageAccount account = TRY(account_in(image, user));
  // Each pair of ids that owns the files costs a copy of the image, which no limit of a token
  // counts.
  if (user_owns_files && !record.owner.empty() && !account.is_listed) {
    return fail_input(concat("'", user, "' is not an account of the image with its own group"),
                      "an API token must name a user in the image's /etc/passwd, and no group");
  }
  record.is_root = true;
  record.user = user;
  record.own_uid = user_owns_files ? account.uid : 0;
  record.own_gid = user_owns_files ? account.gid : 0;
  record.root_home = choose_root_home(account, image, record.project);
  return {};
}

Result<ImageAccount> find_root_account(const store::StoredSandbox& sandbox,
                                       const image::Image& image) {
  const std::string& user = sandbox.record().user;
  ImageAccount account = TRY(account_in(image, user));
  for (const std::string& layer : TRY(written_layers(sandbox.directory(), store::kSystemTree))) {
    const auto text = Directory::open(layer).and_then(
        [](const Directory& top) { return top.read("etc/group", kLargestGroupFile); });
    if (!text) continue;
    if (const auto now = find_account(user, image_file(image, "/etc/passwd"), *text))
      account.groups = now->groups;
    break;
  }
  return account;
}

Result<> ready_root_directories(const store::StoredSandbox& sandbox, const image::Image& image,
                                backend::Identity on_host) {
  const Directory& own = sandbox.directory();
  if (!own.has(store::StoredSandbox::kSystemName)) return make_first_directories(sandbox, image);
  return TRY(confine::OwnerAccess::open()).run([&]() -> Result<> {
    for (const store::SandboxTree& tree : store::kSandboxTrees) {
      TRY(give_entry(own, tree.path, on_host));
      TRY(own.remove(join_path(parent_path(tree.path), "work/work")));
      TRY(own.remove(concat(tree.path, "-work/work")));
    }
    TRY(give_entry(own, join_path(store::StoredSandbox::kSystemName, "copy"), on_host));
    return reclaim_kept_paths(own, on_host);
  });
}

void keep_trust_variables(Layout& layout, const Environment& environment) {
  Strings names;
  std::string exports;
  for (const auto& [name, value] : environment) {
    const bool is_plain = std::ranges::all_of(concat(name, value), [](char byte) {
      return !contains(std::string_view("'\"\\\n"), byte);
    });
    if (!is_plain || !is_set_for_trust(name) || !has_text(value, net::kSystemRootDirectory))
      continue;
    names.push_back(name);
    exports += concat("[ -n \"${", name, "-}\" ] || export ", name, "='", value, "'\n");
  }
  if (names.empty()) return;
  layout.add({.kind = backend::Mount::Kind::kFile,
              .target = "/etc/sudoers.d/redoubt",
              .source = concat("Defaults env_keep += \"", join(names, " "), "\"\n"),
              .mode = 0440});
  layout.add_file("/etc/profile.d/redoubt.sh", std::move(exports));
}

}  // namespace redoubt::rootfs
