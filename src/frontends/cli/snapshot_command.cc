#include "base/report.h"
#include "base/unicode.h"
#include "base/units.h"
#include "frontends/cli/command.h"
#include "frontends/cli/progress_bar.h"
#include "lifecycle/selection.h"
#include "snapshot/snapshot.h"
#include "store/images.h"

namespace redoubt::cli {
namespace {

void say_how_to_start(const std::string& name, const snapshot::SavedSnapshot& saved) {
  say(concat(name, " is ready: ", saved.image.short_id(), ", ", format_bytes(saved.image.bytes)));
  if (saved.was_running) say_more("it has no processes, and nothing of /tmp or /dev/shm");
  if (saved.image.uses_host_system) say_more("it runs over this machine's own system");
  say_more(concat("to start in its ", printable(saved.image.workspace),
                  ": redoubt run --no-workspace --image ", name, saved.had_root ? " --root" : ""));
}

Result<int> take_snapshot(const store::Host& host, const Arguments& arguments) {
  if (arguments.words.size() < 2)
    return fail_input("an argument is missing", "write redoubt snapshot NAME IMAGE");
  const store::State state = TRY(store::State::open(host));
  const image::ImageStore store = TRY(image::ImageStore::open(state.directory()));
  image::ImageJob job{.store = store, .name = TRY(image::ImageReference::parse(arguments.word(1)))};
  if (!job.name.digest.empty())
    return fail_input("a snapshot's name cannot have a digest", "write NAME[:TAG]");
  if (arguments.has("max-size")) {
    job.most_bytes =
        TRY(as_bad_input(located(parse_bytes(arguments.value("max-size")), "--max-size")));
  }
  const auto id =
      TRY(lifecycle::select_sandbox(host, state, arguments.word(0), lifecycle::Purpose::kRead));
  if (!id)
    return fail("that sandbox has ended, and its files are gone",
                "give a sandbox a --name to keep it");
  const snapshot::SavedSnapshot saved = TRY([&] {
    ProgressBar bar;
    job.progress = std::bind_front(&ProgressBar::update, &bar);
    return snapshot::save_snapshot(host, state, *id, job);
  }());
  // The name may have left another image without one.
  ignore_failure(store::sweep_images(state));
  snapshot::say_left_out(saved.changes);
  say_how_to_start(job.name.str(), saved);
  return 0;
}

}  // namespace

Command snapshot_command() {
  return {"snapshot",
          "NAME IMAGE",
          "Save a sandbox's system, home and workspace as an image.",
          {.options = {{"max-size", "SIZE", "the most that its changes may take; default: 32GiB"}},
           .most_words = 2},
          take_snapshot,
          {"snapshot box task:ready"}};
}

}  // namespace redoubt::cli
