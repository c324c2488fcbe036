#pragma once

#include <optional>

#include "backend/launch_plan.h"
#include "store/kept_home/home_terms.h"
#include "store/kept_home/kept_report.h"
#include "store/kept_home/project_home.h"
#include "store/stored_sandbox.h"

// What lasts of a sandbox's home from run to run, for one project. The home is an overlay: its
// upper layer is the sandbox's own, and beneath it lie the project's conversations, memory and
// caches. Where there can be no overlay, they are copied in. All of this needs the sandbox locked
// and stopped.
namespace redoubt::store {

// In a sandbox's directory: its terms and bases, and the work directory of its home's overlay.
constexpr const char* kKeptHomeName = "kept-home.v1";
constexpr const char* kHomeWorkName = "home-work";

struct KeptHomeRequest {
  const Directory& state;
  const StoredSandbox& sandbox;
  const policy::Policy& policy;
  const Strings& environment;  // the sandbox's
  bool can_overlay = false;
};

struct KeptHomeRun {
  Fd alive;  // see ProjectHome::begin_run
  Strings paths;
  Strings notices;
};

// Readies the home for a run, and changes its mount among `mounts` to match. It first saves the
// conversations of the project's runs that were killed.
Result<KeptHomeRun> attach_kept_home(const KeptHomeRequest& request,
                                     std::vector<backend::Mount>& mounts);

// Saves a sandbox's conversations, and with `is_accepted` its memory and caches too.
Result<KeptReport> save_kept_home(const Directory& state, const Directory& sandbox,
                                  bool is_accepted);

// The same in this process, which is the home worker. It calls `confine` with the directories that
// it goes on to use, before it reads any file of the sandbox's.
Result<KeptReport> save_kept_home_here(const Directory& state, const Directory& sandbox,
                                       bool is_accepted, Result<> (*confine)(const Strings&));

// One line for each change to memory that an apply would keep, with where to read the file.
Result<Strings> describe_waiting_memory(const Directory& sandbox);

// For a sandbox that is about to go with its work unaccepted: saves its conversations, and tells
// the user what is dropped. No failure stops that, since removing sandboxes is how a full disk is
// freed.
void abandon_kept_home(const Directory& state, const Directory& sandbox, const std::string& name);

// What lies beneath the sandbox's own layer of its home, the topmost first. None of it changes
// while `lock` lives.
struct KeptLayers {
  std::optional<ProjectHome> lock;
  Strings directories;
};
Result<KeptLayers> open_kept_layers(const Directory& state, const Directory& sandbox);

// Nothing where the sandbox has never had a kept home.
Result<std::optional<HomeTerms>> home_terms_of(const Directory& sandbox);

}  // namespace redoubt::store
