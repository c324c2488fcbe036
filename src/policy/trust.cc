#include "policy/trust.h"

#include <fcntl.h>

#include "base/crypto.h"
#include "base/directory.h"
#include "base/json.h"
#include "base/path.h"
#include "policy/policy_file.h"

namespace redoubt::policy {
namespace {

constexpr int kTrustVersion = 1;

std::string record_path(const std::string& state_directory, const ProjectPolicy& project) {
  return concat(state_directory, "/trusted/", sha256_hex(project.path), ".json");
}

std::string digest_of_named(const std::string& path) {
  const auto status = file_status(path);
  if (!status || !S_ISREG(status->st_mode)) return "absent";
  const auto file = open_file(path, O_RDONLY | O_NONBLOCK);
  return file ? sha256_of_file(file->get()).value_or("unreadable") : "unreadable";
}

// Going on as if the policy were untrusted would drop its limits, so a damaged record is an error.
Result<std::string> read_trusted_digest(const std::string& path) {
  const JsonValue record = JsonValue::parse(TRY(read_file(path))).value_or(JsonValue());
  if (const int64_t version = record["version"].number(); version > 0)
    TRY(check_format_version(version, kTrustVersion, path));
  if (record["version"].number() > 0 && !record["digest"].text().empty())
    return record["digest"].text();
  return fail(path + " is damaged", "remove it, or run redoubt trust again in its project");
}

}  // namespace

Result<std::string> read_policy_text(int fd, const std::string& path) {
  return or_fix(located(read_all(fd, kMaxPolicySize), path),
                "a policy is a TOML file of at most 1 MiB");
}

Result<std::optional<ProjectPolicy>> read_project_policy(const std::string& project,
                                                         const PathContext& paths) {
  ProjectPolicy found{.path = join_path(project, kProjectPolicyName)};
  if (!file_status(found.path)) return std::nullopt;
  const Fd file = TRY(or_fix(TRY(Directory::open(project)).open_regular(base_name(found.path)),
                             "make it a regular file; name one kept elsewhere with --policy"));
  const std::string text = TRY(read_policy_text(file.get(), found.path));
  const PathContext own{.directory = project,
                        .home = paths.home,
                        .variables = paths.variables,
                        .project = project,
                        .is_projects_file = true};
  found.policy = TRY(parse_policy(text, found.path, own));
  JsonObject digests;
  digests.text(found.path, sha256_hex(text));
  for (const std::string& path : files_named_by(found.policy)) {
    if (!is_within(path, project) && !is_within(real_path(path).value_or(path), project)) continue;
    found.named_files.push_back(path);
    digests.text(path, digest_of_named(path));
  }
  found.digest = sha256_hex(digests.str());
  return found;
}

Result<bool> is_trusted(const std::string& state_directory, const ProjectPolicy& project) {
  const std::string path = record_path(state_directory, project);
  if (!file_status(path)) return false;
  return TRY(read_trusted_digest(path)) == project.digest;
}

Result<> record_trust(const std::string& state_directory, const ProjectPolicy& project) {
  const std::string path = record_path(state_directory, project);
  TRY(make_directories(parent_path(path), 0700));
  JsonObject record;
  record.number("version", kTrustVersion).text("path", project.path).text("digest", project.digest);
  TRY(TRY(Directory::open(parent_path(path)))
          .replace_durably(base_name(path), record.str() + "\n"));
  return TRY(Directory::open(state_directory)).flush();
}

std::vector<Error> find_damaged_trust(const Directory& state) {
  std::vector<Error> damage;
  const auto entries = state.subdirectory("trusted").and_then(&Directory::entries);
  for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>())) {
    if (!entry.name.ends_with(".json")) continue;
    if (const auto digest = read_trusted_digest(state.path_of("trusted/" + entry.name)); !digest)
      damage.push_back(digest.error());
  }
  return damage;
}

}  // namespace redoubt::policy
