#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "base/clock.h"
#include "base/path.h"
#include "base/report.h"
#include "base/unicode.h"
#include "base/units.h"
#include "frontends/cli/build_command.h"
#include "frontends/cli/command.h"
#include "frontends/cli/progress_bar.h"
#include "frontends/cli/table.h"
#include "image/pull/pull.h"
#include "image/pull/push.h"
#include "image/rooted_path.h"
#include "image/unpack/import.h"
#include "image/unpack/oci_image.h"
#include "store/images.h"
#include "store/project.h"

namespace redoubt::cli {
namespace {

constexpr size_t kAny = SIZE_MAX;

void say_what_it_lacks(const image::Image& image) {
  const image::Platform own = image::Platform::native();
  if (!image::Platform::parse(image.record.platform).value_or(own).serves(own)) {
    say_more(concat("it is for ", image.record.platform, ", and this machine is ", own.str()));
  }
  if (!image::open_in_root(image.root, "/bin/sh"))
    say_more("it has no /bin/sh: give run a command");
}

using Adder = std::function<Result<image::AddedImage>(const image::ImageJob&)>;

Result<int> add(const store::State& state, const Arguments& arguments, const std::string& name,
                const std::string& what, const Adder& adder) {
  const image::ImageStore store = TRY(image::ImageStore::open(state.directory()));
  image::ImageJob job{.store = store, .name = TRY(image::ImageReference::parse(name))};
  if (arguments.has("platform"))
    job.platform = TRY(image::Platform::parse(arguments.value("platform")));
  if (arguments.has("max-size")) {
    job.most_bytes =
        TRY(as_bad_input(located(parse_bytes(arguments.value("max-size")), "--max-size")));
  }
  ignore_failure(store::sweep_images(state));
  const image::AddedImage added = TRY([&] {
    ProgressBar bar;
    job.progress = std::bind_front(&ProgressBar::update, &bar);
    return located(adder(job), what);
  }());
  // The name may have left another image without one.
  ignore_failure(store::sweep_images(state));
  say(concat(job.name.str(), added.was_there ? " was here already: " : " is ready: ",
             added.record.short_id(), ", ", format_bytes(added.record.bytes)));
  say_what_it_lacks(TRY(store.find_digest(added.record.digest)));
  return 0;
}

Result<image::RegistryAccess> registry_access(const store::Host& host, const Arguments& arguments) {
  image::RegistryAccess access{.logins = login_sources(host),
                               .ca_file = arguments.has("ca-file")
                                              ? arguments.value("ca-file")
                                              : variable(host.environment, "SSL_CERT_FILE"),
                               .plain_http = arguments.has("plain-http")};
  if (arguments.has("ca-file"))
    TRY(as_bad_input(or_fix(read_file(access.ca_file), "give --ca-file a file of certificates")));
  if (access.plain_http)
    say("without TLS, others can read your login, and change an image that is not named by digest");
  return access;
}

Result<int> pull(const store::Host& host, const store::State& state, const Arguments& arguments) {
  const image::RegistryAccess access = TRY(registry_access(host, arguments));
  return add(state, arguments, arguments.word(1), "cannot pull " + arguments.word(1),
             [&](const image::ImageJob& job) { return image::pull_image(job, access); });
}

Result<int> import(const store::Host& /*host*/, const store::State& state,
                   const Arguments& arguments) {
  const std::string source = arguments.word(1);
  if (has_text(arguments.word(2), "@"))
    return fail_input("an imported image's name cannot have a digest", "write NAME[:TAG]");
  return add(state, arguments, arguments.word(2),
             "cannot import " + (source == "-" ? "standard input" : source),
             [&](const image::ImageJob& job) {
               return image::import_image(job, source, arguments.value("pick"));
             });
}

Result<image::Image> find_to_send(const image::ImageStore& store, const std::string& name) {
  image::Image image = TRY(store.find(name));
  if (const auto owners = image::require_owners(image, name); !owners)
    say({owners.error().message + ", so all will be root's", owners.error().fix});
  return image;
}

Result<int> push(const store::Host& host, const store::State& state, const Arguments& arguments) {
  const image::RegistryAccess access = TRY(registry_access(host, arguments));
  const image::ImageStore store = TRY(image::ImageStore::open(state.directory()));
  image::ImageJob job{.store = store, .name = TRY(image::ImageReference::parse(arguments.word(2)))};
  if (!job.name.digest.empty())
    return fail_input("an image is pushed under a tag, and not a digest",
                      "write REGISTRY/NAME[:TAG]");
  const image::Image image = TRY(find_to_send(store, arguments.word(1)));
  const image::PushedImage pushed = TRY([&] {
    ProgressBar bar;
    job.progress = std::bind_front(&ProgressBar::update, &bar);
    return located(image::push_image(job, image, access), "cannot push to " + job.name.str());
  }());
  say(concat("pushed ", job.name.str(), ": sent ", pushed.layers_sent, " of ",
             counted(pushed.layers, "layer")));
  TRY(print(pushed.digest + "\n"));
  return 0;
}

// A regular file is replaced only by a whole archive.
Result<> write_output(const std::string& path, const std::function<Result<>(int fd)>& write) {
  if (path == "-") {
    if (isatty(STDOUT_FILENO) == 0) return write(STDOUT_FILENO);
    return fail_input("standard output is a terminal", "redirect it, or name a file");
  }
  const std::string fix = "name a file in a directory that you can write to";
  if (file_status(path) && !is_regular_file(path))
    return write(TRY(as_bad_input(or_fix(open_file(path, O_WRONLY | O_NOCTTY), fix))).get());
  const std::string draft = concat(path, ".", getpid(), ".part");
  const Fd file =
      TRY(as_bad_input(or_fix(open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600), fix)));
  Result<> written = write(file.get());
  if (written) written = check(rename(draft.c_str(), path.c_str()), "cannot write ", path);
  if (!written) unlink(draft.c_str());
  return written;
}

Result<int> export_image(const store::Host& /*host*/, const store::State& state,
                         const Arguments& arguments) {
  const image::ImageStore store = TRY(image::ImageStore::open(state.directory()));
  const image::Image image = TRY(find_to_send(store, arguments.word(1)));
  std::optional<image::ImageReference> name;
  if (!has_text(image.record.digest, arguments.word(1)) ||
      arguments.word(1).size() < image.record.short_id().size())
    name = TRY(image::ImageReference::parse(arguments.word(1)));
  ProgressBar bar;
  const image::Progress progress = std::bind_front(&ProgressBar::update, &bar);
  const auto write = [&](int fd) -> Result<> {
    return TRY(image::OciImage::of(store, image, progress)).write_archive(fd, name, progress);
  };
  TRY(located(write_output(arguments.word(2), write), "cannot export " + arguments.word(1)));
  return 0;
}

// An API token's names are shown with its own.
Strings shown_names(const image::ImageStore::Listed& image) {
  Strings shown = image.names;
  for (const auto& [owner, names] : image.owned_names) {
    for (const std::string& name : names) shown.push_back(concat(name, " (", owner, ")"));
  }
  return shown.empty() ? Strings{"-"} : shown;
}

std::string listed_json(const image::ImageStore::Listed& image, const Strings& sandboxes) {
  const image::ImageRecord& record = image.record;
  JsonObject owned;
  for (const auto& [owner, names] : image.owned_names) owned.texts(owner, names);
  JsonObject json;
  json.texts("names", image.names).text("digest", record.digest).text("platform", record.platform);
  json.number("bytes", static_cast<int64_t>(record.bytes))
      .text("added", format_time(record.added_ns));
  json.texts("sandboxes", sandboxes)
      .number("shared_bytes", static_cast<int64_t>(image.shared_bytes));
  return json.texts("layers", record.layers).raw("token_names", owned.str()).str();
}

Result<int> list(const store::Host& /*host*/, const store::State& state,
                 const Arguments& arguments) {
  const image::ImageStore::Listing listing =
      TRY(TRY(image::ImageStore::open(state.directory())).list());
  store::ImageUsers users = store::find_image_users(state).value_or(store::ImageUsers());
  Strings objects;
  std::vector<Strings> rows = {
      {"NAME", "ID", "SIZE", "SHARED", "PLATFORM", "ADDED (UTC)", "SANDBOXES"}};
  for (const image::ImageStore::Listed& image : listing.images) {
    const image::ImageRecord& record = image.record;
    const std::string added = format_time(record.added_ns);
    const Strings& sandboxes = users[record.digest];
    objects.push_back(listed_json(image, sandboxes));
    for (const std::string& name : shown_names(image)) {
      rows.push_back({printable(name), record.short_id(), format_bytes(record.bytes),
                      format_bytes(image.shared_bytes),
                      record.platform.empty() ? "-" : printable(record.platform.substr(0, 32)),
                      replace_all(added.substr(0, 16), "T", " "),
                      printable(join(sandboxes, ", "))});
    }
  }
  if (arguments.has("json")) {
    TRY(print(json_array(objects) + "\n"));
  } else if (objects.empty()) {
    say("there are no images");
  } else {
    TRY(print(format_table(rows)));
    say(store::describe_image_space(listing));
  }
  for (const Error& error : listing.unreadable) say(error);
  return listing.unreadable.empty() ? 0 : kRefusedStatus;
}

Result<int> remove(const store::Host& /*host*/, const store::State& state,
                   const Arguments& arguments) {
  const image::ImageStore store = TRY(image::ImageStore::open(state.directory()));
  store::ImageUsers users = TRY(store::find_image_users(state));
  int status = 0;
  for (const std::string& name : std::span(arguments.words).subspan(1)) {
    const Result<std::string> digest = store.remove_name(name);
    if (!digest) {
      say(digest.error());
      status = digest.error().kind == ErrorKind::kBadInput ? kBadInputStatus
                                                           : std::max(status, kRefusedStatus);
      continue;
    }
    say("removed " + name);
    if (users.contains(*digest)) {
      say_more(concat("its files stay for ", join(users[*digest], ", "),
                      "; once they are discarded, redoubt prune frees the space"));
    }
  }
  TRY(store::sweep_images(state));
  return status;
}

struct Action {
  std::string name;
  std::string_view usage;
  size_t least_words;
  size_t most_words;
  Strings options;
  Result<int> (*perform)(const store::Host&, const store::State&, const Arguments&);
};

Result<int> image(const store::Host& host, const Arguments& arguments) {
  Strings for_build;
  for (const Option& option : build_options()) for_build.emplace_back(option.name);
  const std::vector<Action> actions = {
      {"pull", "REF", 1, 1, {"platform", "max-size", "ca-file", "plain-http"}, pull},
      {"import", "SOURCE NAME", 2, 2, {"platform", "max-size", "pick"}, import},
      {"build", "[OPTIONS] DIR IMAGE", 2, 2, for_build, build},
      {"push", "IMAGE REF", 2, 2, {"ca-file", "plain-http"}, push},
      {"export", "IMAGE FILE|-", 2, 2, {}, export_image},
      {"list", "[--json]", 0, 0, {"json"}, list},
      {"remove", "NAME...", 1, kAny, {}, remove}};
  const auto action = std::ranges::find(actions, arguments.word(0), &Action::name);
  if (action == actions.end()) {
    return fail_input(arguments.words.empty()
                          ? "image needs to be told what to do"
                          : concat("there is no command 'image ", arguments.word(0), "'"),
                      "write redoubt image pull, import, build, push, export, list or remove");
  }
  const std::string usage = concat("write redoubt image ", action->name, " ", action->usage);
  const size_t given = arguments.words.size() - 1;
  if (given < action->least_words || given > action->most_words)
    return fail_input(
        given < action->least_words ? "an argument is missing" : "there are too many arguments",
        usage);
  for (const auto& [option, values] : arguments.options) {
    if (!contains(action->options, option))
      return fail_input(concat("image ", action->name, " has no option --", option), usage);
  }
  return action->perform(host, TRY(store::State::open(host)), arguments);
}

}  // namespace

image::LoginSources login_sources(const store::Host& host) {
  image::LoginSources sources{.files = {variable(host.environment, "REGISTRY_AUTH_FILE")},
                              .environment = host.environment};
  if (const std::string runtime = variable(host.environment, "XDG_RUNTIME_DIR"); !runtime.empty())
    sources.files.push_back(join_path(runtime, "containers/auth.json"));
  sources.files.push_back(host.directory_from("XDG_CONFIG_HOME", ".config") +
                          "/containers/auth.json");
  sources.files.push_back(host.directory_from("DOCKER_CONFIG", ".docker") + "/config.json");
  if (const auto project = store::choose_project(host, ""))
    sources.environment["PATH"] = search_path_outside(variable(host.environment, "PATH"), *project);
  return sources;
}

Command image_command() {
  std::vector<Option> options = {
      {"platform", "OS/ARCH", "pull, import: as in linux/arm64; default: this one"},
      {"max-size", "SIZE", "pull, import: the most to unpack; default: 32GiB"},
      {"ca-file", "FILE", "pull, push: the authority of the registry's certificate"},
      {"plain-http", "", "pull, push: use no TLS"},
      {"pick", "NAME", "import: which of several images in SOURCE"},
      {"json", "", "list: print the images as JSON"}};
  for (const Option& option : build_options()) options.push_back(option);
  return {"image",
          "pull REF | import SOURCE NAME | build DIR IMAGE | "
          "push IMAGE REF | export IMAGE FILE | list | remove NAME...",
          "Get, build, send, list and remove the container images that sandboxes run in.",
          {.options = std::move(options), .most_words = kAny},
          image,
          {"image pull python:3.12", "image import myapp.tar myapp:dev",
           "image build --profile pypi . myapp:dev", "image remove python:3.12"}};
}

}  // namespace redoubt::cli
