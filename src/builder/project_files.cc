#include "builder/project_files.h"

#include "base/path.h"
#include "base/units.h"
#include "image/rooted_path.h"

namespace redoubt::builder {
namespace {

constexpr size_t kLargestIgnoreFile = 256 * kKiB;

// As the user would write it.
std::string shown_path(const Session& session, const std::string& in_project) {
  const std::string path = join_path(session.project(), in_project);
  const std::string& here = session.sandboxes().host().directory;
  return is_within(path, here) && path != here ? relative_path(path, here) : path;
}

}  // namespace

Result<std::string> resolve_in_project(const Session& session, const std::string& path) {
  const auto read_link = [&](const std::string& at) -> Result<std::optional<std::string>> {
    const workspace::Version found = TRY(session.snapshot().find(at));
    if (!found.is_link() || !found.has_content()) return std::nullopt;
    return TRY(found.read(kMiB));
  };
  return image::resolve_links(read_link, path);
}

Result<std::optional<std::string>> read_in_project(const Session& session, const std::string& path,
                                                   size_t limit) {
  const std::string real = TRY(resolve_in_project(session, path));
  const std::string shown = shown_path(session, path);
  if (session.snapshot().is_hidden(real)) {
    return fail_input(concat(shown, " is hidden from sandboxes, and so from builds"),
                      "take the credential out, or list it under show in the policy's [workspace]");
  }
  const workspace::Version found = TRY(session.snapshot().find(real));
  if (!found.is_file() || !found.has_content()) {
    if (!session.snapshot().at(path).is_link()) return std::nullopt;
    return fail_input(shown + " is a link to no file of the project", "put the file itself there");
  }
  if (found.entry.size > limit)
    return fail_input(concat(shown, " is larger than ", format_bytes(limit)), "shorten it");
  return TRY(found.read(limit));
}

Result<BuildFiles> with_context(const Session& session, const std::string& context,
                                BuildFiles files) {
  ContextPlace& place = files.context;
  place.mirror = session.mirror_path();
  place.snapshot = session.snapshot().id();
  place.path = TRY(resolve_in_project(session, context));
  if (!session.snapshot().at(place.path).is_directory()) {
    return fail_input(concat("the context ", shown_path(session, context), " is no directory"),
                      "name one that a sandbox can see");
  }
  for (const char* name : {".dockerignore", ".containerignore"}) {
    if (!place.ignore_file.empty()) break;
    const std::string path = join_path(place.path, name);
    const auto content = TRY(read_in_project(session, path, kLargestIgnoreFile));
    if (content) {
      place.ignore_file = shown_path(session, path);
      place.ignore_content = *content;
    }
  }
  return files;
}

Result<BuildFiles> read_build_files(const Session& session, const std::string& context,
                                    const std::string& dockerfile) {
  Strings paths = {dockerfile};
  if (dockerfile.empty()) {
    paths = {join_path(context, "Dockerfile"), join_path(context, "dockerfile"),
             join_path(context, "Containerfile")};
  }
  for (const std::string& path : paths) {
    const auto content = TRY(read_in_project(session, path, dockerfile::kMaxDockerfileSize));
    if (!content) continue;
    BuildFiles files{.dockerfile = shown_path(session, path), .content = *content};
    if (const auto own = TRY(read_in_project(session, path + ".dockerignore", kLargestIgnoreFile)))
      files.context = {.ignore_file = files.dockerfile + ".dockerignore", .ignore_content = *own};
    return with_context(session, context, std::move(files));
  }
  return fail_input("there is no " + shown_path(session, paths[0]),
                    "check its name; image build takes another with -f FILE");
}

}  // namespace redoubt::builder
