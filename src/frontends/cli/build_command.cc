#include "frontends/cli/build_command.h"

#include <unistd.h>

#include "base/report.h"
#include "base/units.h"
#include "dockerfile/planner.h"
#include "frontends/cli/build_output.h"
#include "frontends/cli/sandbox_options.h"
#include "store/images.h"

namespace redoubt::cli {
namespace {

constexpr Option kNoCacheOption{"no-cache", "",
                                "build: run every step again, with empty cache mounts"};
constexpr Option kLoginOption{"login", "REGISTRY[/PATH]",
                              "build: let FROM pull these images with your registry login", true};
constexpr Option kUseImageOption{"use-image", "IMAGE",
                                 "build: let FROM and COPY read this private stored image", true};

builder::BuildOptions options_of(const store::Host& host, const Arguments& arguments,
                                 client::RunRequest sandbox) {
  return {.sandbox = std::move(sandbox),
          .uses_cache = !arguments.has("no-cache"),
          .logins = arguments.all("login"),
          .login_sources = login_sources(host),
          .granted_images = arguments.all("use-image")};
}

Result<dockerfile::Variables> build_arguments(const store::Host& host, const Arguments& arguments) {
  dockerfile::Variables values;
  for (const std::string& word : arguments.all("build-arg")) {
    const Halves halves = cut(word, '=');
    if (halves.before.empty())
      return fail_input("a --build-arg has no name", "write --build-arg NAME=VALUE");
    if (halves.found) {
      values[std::string(halves.before)] = halves.after;
    } else if (host.environment.contains(word)) {
      values[word] = variable(host.environment, word);
    }
  }
  return values;
}

Result<builder::BuildRequest> build_request(const store::Host& host, const Arguments& arguments) {
  builder::BuildRequest request{.context = arguments.word(1),
                                .dockerfile = arguments.value("file"),
                                .target = arguments.value("target")};
  request.options = options_of(host, arguments, TRY(as_bad_input(sandbox_request(arguments))));
  request.arguments = TRY(build_arguments(host, arguments));
  if (request.dockerfile == "-") {
    request.dockerfile_content = TRY(as_bad_input(located(
        read_all(STDIN_FILENO, dockerfile::kMaxDockerfileSize), "cannot read the Dockerfile")));
  }
  return request;
}

}  // namespace

std::vector<Option> build_options() {
  std::vector<Option> options = {
      {"file", "FILE", "build: the Dockerfile, or - for standard input; also -f", false, 'f'},
      {"build-arg", "NAME[=VALUE]", "build: set an ARG, or pass in a variable for it", true},
      {"target", "STAGE", "build: end with this stage"},
      kNoCacheOption,
      kLoginOption,
      kUseImageOption};
  const Strings left_out = {"name",  "rm",   "fresh", "live",      "publish",
                            "image", "root", "user",  "workspace", "no-workspace"};
  for (const Option& option : with_sandbox_options({})) {
    if (!contains(left_out, option.name)) options.push_back(option);
  }
  return options;
}

Result<int> build(const store::Host& host, const store::State& state, const Arguments& arguments) {
  const image::ImageReference name = TRY(image::ImageReference::parse(arguments.word(2)));
  if (!name.digest.empty())
    return fail_input("a built image's name cannot have a digest", "write NAME[:TAG]");
  const builder::BuildRequest request = TRY(build_request(host, arguments));
  const client::Sandboxes sandboxes = TRY(client::Sandboxes::open(host));
  const Result<image::Image> built = [&] {
    BuildOutput output(true);
    return builder::build_image(sandboxes, request, output);
  }();
  if (built) TRY(TRY(image::ImageStore::open(state.directory())).add_name(*built, name));
  // Keeps the cache within its bounds, and the name may have left another image without one.
  ignore_failure(store::sweep_images(state));
  if (!built) return Failure(built.error());
  say(concat(name.str(), " is ready: ", built->record.short_id(), ", ",
             format_bytes(built->record.bytes)));
  return 0;
}

std::vector<Option> with_devcontainer_options(const std::vector<Option>& own) {
  std::vector<Option> options = {
      {"devcontainer", "", "build and use the project's devcontainer, which implies --root"},
      {"devcontainer-file", "FILE", "as --devcontainer, with this devcontainer.json"},
      {kNoCacheOption.name, "", "with --devcontainer: build every step again"},
      {kLoginOption.name, kLoginOption.value,
       "with --devcontainer: pull these images with your registry login", true},
      {kUseImageOption.name, kUseImageOption.value,
       "with --devcontainer: let it use this private stored image", true}};
  options.insert(options.end(), own.begin(), own.end());
  return options;
}

Result<std::optional<builder::Devcontainer>> use_devcontainer(const client::Sandboxes& sandboxes,
                                                              const Arguments& arguments,
                                                              client::RunRequest& request) {
  if (!arguments.has("devcontainer") && !arguments.has("devcontainer-file")) {
    if (!arguments.has("no-cache") && !arguments.has("login") && !arguments.has("use-image"))
      return std::nullopt;
    return fail_input("--no-cache, --login and --use-image are for a build", "add --devcontainer");
  }
  BuildOutput output(!arguments.has("quiet"));
  builder::Devcontainer prepared =
      TRY(builder::prepare_devcontainer(sandboxes, options_of(sandboxes.host(), arguments, request),
                                        arguments.value("devcontainer-file"), output));
  ignore_failure(store::sweep_images(sandboxes.state()));
  request = prepared.request;
  return std::optional(std::move(prepared));
}

}  // namespace redoubt::cli
