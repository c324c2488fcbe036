#include "workspace/worker/history/rewind_baseline.h"

#include <algorithm>

#include "base/path.h"

namespace redoubt::workspace {
namespace {

// One step for each path or ref, where a repeated apply has noted several.
std::map<std::string, BaseStep> merged_bases(const UndoLog::Contents& log, const Layer& layer) {
  std::map<std::string, BaseStep> all;
  for (const BaseStep& step : log.bases) {
    if (step.is_git_directory != layer.is_git_directory()) continue;
    const std::string key = step.is_ref ? concat(step.git_directory, '\0', step.name) : step.name;
    all.emplace(key, step).first->second.after = step.after;
  }
  return all;
}

Result<> rewind_files(Layer& layer, const UndoLog::Contents& log,
                      const std::vector<RestoredFile>& files) {
  Baseline& baseline = layer.baseline();
  std::map<std::string, BaseStep> steps = merged_bases(log, layer);
  const auto put_back = [&](const BaseStep& step, const Version& on_host) {
    if (on_host.fingerprint() == step.before) return baseline.set(step.name, on_host);
    Version base = Version::from_fingerprint(step.before);
    if (!step.backup.empty() && log.directory.has(step.backup))
      base = Version::in(log.directory, step.backup).value_or(base);
    return baseline.set(step.name, base);
  };
  for (const RestoredFile& file : files) {
    if (file.is_in_project == layer.is_git_directory()) continue;
    const auto step = steps.extract(file.path);
    if (file.stays) continue;
    const std::string now = TRY(baseline.at(file.path).fingerprint());
    if (step && !file.is_merged && (now == step.mapped().after || now == step.mapped().before)) {
      TRY(put_back(step.mapped(), file.original));
    } else if (step || now == file.written) {
      // A sync has since given the sandbox what the apply wrote.
      const bool is_unknown = (file.was_conflict && !step) || layer.is_hidden(file.path);
      TRY(baseline.set(file.path, is_unknown
                                      ? Version::from_fingerprint(std::string(kUnknownFingerprint))
                                      : file.original));
    }
  }
  for (const auto& [key, step] : steps) {
    if (!step.is_ref && baseline.at(step.name).fingerprint() == step.after)
      TRY(put_back(step, DiskTree(layer.host()).at(step.name)));
  }
  return {};
}

void rewind_refs(Layer& layer, const UndoLog::Contents& log) {
  auto& refs = layer.baseline().refs;
  const std::map<std::string, BaseStep> steps = merged_bases(log, layer);
  for (const GitStep& moved : log.git) {
    if (moved.name == "index" || !is_within(moved.directory, layer.host().path())) continue;
    // After a sync or a new start the sandbox has the commit that landed, in place of its own.
    const std::string directory = relative_path(moved.directory, layer.host().path());
    const bool had_steps = !log.bases.empty();
    if (!refs[directory].contains(moved.name) &&
        (!had_steps || steps.contains(concat(directory, '\0', moved.name)))) {
      refs[directory][moved.name] = moved.from;
    }
  }
  for (const auto& [key, step] : steps) {
    if (!step.is_ref) continue;
    std::string& value = refs[step.git_directory].emplace(step.name, step.after).first->second;
    if (value == step.after) value = step.before;
  }
}

}  // namespace

Result<> rewind_baseline(LayerList& layers, const UndoLog::Contents& log,
                         const std::vector<RestoredFile>& files) {
  for (const auto& layer : layers) {
    TRY(rewind_files(*layer, log, files));
    rewind_refs(*layer, log);
    TRY(layer->baseline().save());
  }
  return {};
}

}  // namespace redoubt::workspace
