#include "builder/builder.h"

#include "base/path.h"
#include "builder/stages.h"
#include "image/origin.h"
#include "net/key_shapes.h"
#include "store/project.h"

namespace redoubt::builder {
namespace {

// The project that a run from that directory would have.
Result<std::string> project_around(store::Host host, const std::string& context) {
  host.directory = context;
  auto project = store::choose_project(host, "");
  if (project) return project;
  return fail_input(
      replace_all(project.error().message, "the workspace: the sandbox", "the context: a build"),
      "name a directory that has only what the image needs");
}

// An argument can reach the image's files and settings, and any host that a RUN may.
Result<> check_arguments(const Session& session, const dockerfile::Variables& arguments) {
  for (const auto& [name, value] : arguments) {
    const std::string fix = concat("keep it outside with --secret ", name, "=HOST");
    if (session.vault().redact(value) != value)
      return fail_input(concat("--build-arg ", name, " has the value of a secret"),
                        "leave it out: each RUN has the secret's placeholder in its variable");
    if (net::looks_like_credential(name, value) &&
        !contains(session.policy().plain_variables, name)) {
      return fail_input(
          concat("--build-arg ", name, " looks like a credential, and the build could read it"),
          concat(fix, ", or insist with --plain-env ", name, "=VALUE"));
    }
  }
  return {};
}

Result<BuildFiles> find_build_files(const Session& session, const BuildRequest& request,
                                    const std::string& context) {
  if (request.dockerfile_content)
    return with_context(session, context, {"Dockerfile", *request.dockerfile_content});
  if (request.dockerfile.empty()) return read_build_files(session, context, "");
  // The user has named it, but within the project its links are the repository's.
  const std::string path = absolute_path(session.sandboxes().host().directory, request.dockerfile);
  const std::string real = join_path(real_path(parent_path(path)).value_or("/"), base_name(path));
  for (const std::string& spelling : {path, real}) {
    if (is_within(spelling, session.project()))
      return read_build_files(session, context, relative_path(spelling, session.project()));
  }
  std::string content = TRY(as_bad_input(or_fix(read_file(path, dockerfile::kMaxDockerfileSize),
                                                "give -f a Dockerfile of at most 1MiB")));
  return with_context(session, context, {request.dockerfile, std::move(content)});
}

}  // namespace

Result<image::Image> build_image(const client::Sandboxes& sandboxes, const BuildRequest& request,
                                 Observer& observer) {
  const store::Host& host = sandboxes.host();
  const std::string context =
      real_path(absolute_path(host.directory, request.context)).value_or("");
  if (!is_directory(context))
    return fail_input(request.context + " is not a directory", "name the build's context, as in .");
  const auto session =
      TRY(Session::open(sandboxes, request.options, TRY(project_around(host, context)), observer));
  TRY(check_arguments(*session, request.arguments));
  const BuildFiles files =
      TRY(find_build_files(*session, request, relative_path(context, session->project())));
  const ImageRef built = TRY(build_stages(*session, files, request.arguments, request.target));
  TRY(image::add_origin(*built, {image::ImageOrigin::Kind::kProject, session->project()}));
  return session->store().find_digest(built->record.digest);
}

}  // namespace redoubt::builder
