#include "builder/devcontainer.h"

#include "base/clock.h"
#include "base/path.h"
#include "builder/ask_worker.h"
#include "builder/stages.h"
#include "builder/steps.h"
#include "image/unpack/extend.h"
#include "policy/ceiling.h"
#include "store/project.h"

namespace redoubt::builder {
namespace {

using devcontainer::Definition;

Result<devcontainer::Sources> find_definition(const Session& session, const std::string& named) {
  const std::string& project = session.project();
  Strings paths = {".devcontainer/devcontainer.json", ".devcontainer.json"};
  const std::string folder = TRY(resolve_in_project(session, ".devcontainer"));
  Strings others;
  for (const std::string& name : session.snapshot().names_in(folder)) {
    if (session.snapshot().at(concat(folder, "/", name, "/devcontainer.json")).exists())
      others.push_back(concat(".devcontainer/", name, "/devcontainer.json"));
  }
  if (others.size() == 1) paths.push_back(others[0]);
  if (!named.empty()) {
    const std::string path = absolute_path(session.sandboxes().host().directory, named);
    if (!is_within(path, project))
      return fail_input(concat(named, " is not in the project ", project), "move it there");
    paths = {relative_path(path, project)};
  }
  for (const std::string& path : paths) {
    if (auto content = TRY(read_in_project(session, path, devcontainer::kMaxFileSize)))
      return devcontainer::Sources{
          .project = project, .file = path, .content = std::move(*content)};
  }
  if (others.size() > 1 && named.empty()) {
    return fail_input("the project has several devcontainers: " + join(others, ", "),
                      "choose one with --devcontainer-file FILE");
  }
  return fail_input(concat(project, " has no ", paths[0]), "name an image with --image instead");
}

Result<Definition> define(devcontainer::Sources sources, const ImageRef& image) {
  if (image) {
    image::ImageConfig config = TRY(image::config_of(*image));
    sources.environment = std::move(config.environment);
    sources.user = std::move(config.user);
    sources.metadata = config.labels[devcontainer::kMetadataLabel];
  }
  return ask_worker<Defined>(AskDefinition{std::move(sources)}, keep_waiting);
}

Result<ImageRef> make_base(Session& session, const Definition& definition,
                           const std::string& file) {
  if (!definition.image.empty()) return located(obtain_image(session, definition.image), file);
  const BuildFiles files =
      TRY(read_build_files(session, definition.context, definition.dockerfile));
  return build_stages(session, files, definition.arguments, definition.target);
}

// Adds the variables, and the link to the project.
Result<ImageRef> fit_to_project(Session& session, const ImageRef& base,
                                const Definition& definition) {
  image::ImageConfig config = TRY(image::config_of(*base));
  config.environment = definition.environment;
  ImageRef files = base;
  if (const std::string& link = definition.project_link; !link.empty()) {
    const dockerfile::Copy copy{
        .sources = {{dockerfile::Source::Kind::kLink, session.project(), base_name(link)}},
        .destination = parent_path(link)};
    const ContextPlace none;
    files = TRY(located(perform_copy({session, none, {}, [](bool) {}}, base, copy),
                        "cannot make the workspace folder " + link));
    config.history.push_back({format_time(files->record.added_ns), "the workspace folder"});
  }
  return configure_image(session, files, config, "redoubt --devcontainer");
}

// A kept sandbox goes on with the image and the user that it began with.
Result<ImageRef> kept_image(const Session& session,
                            const std::optional<store::StoredSandbox>& kept) {
  if (!kept) return nullptr;
  const store::SandboxRecord& record = kept->record();
  if (!record.is_root || !image::is_digest(record.image)) {
    return fail_input(concat("the sandbox ", record.name, " began without --devcontainer"),
                      "leave it out, or choose another name");
  }
  return std::make_shared<const image::Image>(
      TRY(session.store().find_digest(record.image_digest)));
}

}  // namespace

Result<Devcontainer> prepare_devcontainer(const client::Sandboxes& sandboxes,
                                          const BuildOptions& options, const std::string& file,
                                          Observer& observer) {
  client::RunRequest request = options.sandbox;
  if (request.no_workspace || !request.image.empty()) {
    return fail_input("--devcontainer takes its image from the project",
                      request.no_workspace ? "leave --no-workspace out" : "leave --image out");
  }
  const std::string project = TRY(store::choose_project(sandboxes.host(), request.workspace));
  const auto session = TRY(Session::open(sandboxes, options, project, observer));
  TRY(policy::check_root_allowed(session->policy()));
  const devcontainer::Sources sources = TRY(find_definition(*session, file));
  const auto kept = request.name.empty() ? std::nullopt : TRY(sandboxes.state().find(request.name));
  ImageRef image = TRY(kept_image(*session, kept));
  if (!kept) image = TRY(make_base(*session, TRY(define(sources, nullptr)), sources.file));
  const Definition definition = TRY(define(sources, image));
  for (const std::string& line : definition.not_done)
    observer.on_notice({concat(sources.file, ": not done: ", line)});
  if (!kept) {
    image = TRY(fit_to_project(*session, image, definition));
    request.image = image->record.digest;
    if (request.user.empty()) request.user = definition.user;
  }
  request.root = true;
  request.setup_script = definition.setup_script;
  const std::string& user = kept ? kept->record().user : request.user;
  observer.on_notice(
      {concat("using ", sources.file, ", with --root as the user ", user.empty() ? "root" : user)});
  image::Image opened = TRY(session->store().find_digest(image->record.digest));
  Devcontainer prepared{std::move(request), std::move(opened), std::nullopt};
  // A kept sandbox had no build, and may be a fork that has its original's budget.
  if (!kept) prepared.budgets.emplace(session->pass_budgets_to(prepared.request));
  return prepared;
}

}  // namespace redoubt::builder
