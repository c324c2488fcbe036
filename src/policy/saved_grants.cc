#include "policy/saved_grants.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/directory.h"
#include "base/encoding.h"
#include "base/path.h"
#include "policy/policy_file.h"
#include "policy/rule_text.h"
#include "policy/trust.h"

namespace redoubt::policy {
namespace {

// In the file's own line endings. One in UTF-16 becomes UTF-8.
Result<std::string> extended(const std::string& file, std::string text,
                             const std::string& addition) {
  if (has_text(text, std::string_view("\0", 1))) text = TRY(decode_text(text, file));
  if (text.empty()) text = concat("version = ", kPolicyVersion, "\n");
  const std::string added = concat(text.ends_with('\n') ? "\n" : "\n\n", addition);
  return text + (has_text(text, "\r\n") ? replace_all(added, "\n", "\r\n") : added);
}

// A private server's token ends with its program, which is the user's own. So with a workspace,
// what is saved is for that project.
std::string token_to_name(const PathContext& paths) {
  return paths.has_workspace && paths.token.starts_with(kPrivateTokenPrefix) ? "" : paths.token;
}

size_t rule_count(const Policy& policy) {
  return policy.rules.size() + policy.tools.size();
}

}  // namespace

std::string SavedGrants::describe_scope() const {
  const std::string token = token_to_name(paths);
  if (token.empty()) {
    return paths.has_workspace ? "every sandbox of the project " + paths.project
                               : "your sandboxes with no workspace that start in " + paths.project;
  }
  return concat("the sandboxes of the token ", token,
                paths.has_workspace ? " in the project " + paths.project : " with no workspace",
                token.starts_with(kPrivateTokenPrefix) ? ", until its server ends" : "");
}

std::string SavedGrants::table_for(const std::vector<SavedRule>& rules) const {
  std::string head = "[[project]]\n";
  if (!paths.project.empty()) head += concat("path = ", toml_string(paths.project), "\n");
  if (const std::string token = token_to_name(paths); !token.empty())
    head += concat("token = ", toml_string(token), "\n");
  if (!paths.has_workspace) head += "has_workspace = false\n";
  Strings tables = {head};
  for (const SavedRule& rule : rules) {
    const auto* tool = std::get_if<ToolRule>(&rule);
    tables.push_back(tool != nullptr
                         ? tool_toml(*tool, "project.tool")
                         : rule_toml(std::get<NetworkRule>(rule), "project.network.rule"));
  }
  return join(tables, "\n");
}

Result<> SavedGrants::add(const std::vector<SavedRule>& rules) const {
  TRY(make_directories(parent_path(file), 0700));
  // It may be a link into a repository of dotfiles, which is to stay a link.
  const std::string path = real_path(file).value_or(file);
  const Fd lock = TRY(open_file(parent_path(path), O_RDONLY | O_DIRECTORY));
  TRY(check(flock(lock.get(), LOCK_EX), "cannot lock ", parent_path(path)));

  std::string before;
  const auto status = file_status(path);
  if (status) before = TRY(read_policy_text(TRY(open_file(path, O_RDWR)).get(), path));
  const std::string after = TRY(extended(file, before, table_for(rules)));
  PathContext own = paths;
  own.directory = parent_path(file);
  const Policy old_policy = TRY(parse_policy(before, file, own));
  const Policy new_policy = TRY(parse_policy(after, file, own));
  TRY(check_consistency(new_policy));
  if (after.size() > kMaxPolicySize) return fail(file + " is full", "remove some of its rules");
  if (rule_count(new_policy) == rule_count(old_policy))
    return fail("a policy cannot name " + paths.project, "give the directory a name in UTF-8");
  return TRY(Directory::open(parent_path(path)))
      .replace(base_name(path), after, status ? status->st_mode & ACCESSPERMS : 0600);
}

}  // namespace redoubt::policy
