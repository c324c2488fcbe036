#include "workspace/frozen_list.h"

#include <algorithm>

#include "base/path.h"

namespace redoubt::workspace {
namespace {

std::string rescue_of(const Directory& sandbox) {
  return concat("copy what you need from ", sandbox.path(), ", then: redoubt discard ",
                base_name(sandbox.path()));
}

// A git directory's store lies within the sandbox's directory, which is the project's store.
Result<std::pair<Directory, const char*>> list_of_store(const std::string& store) {
  const bool is_gits = base_name(store) == kGitListName;
  return std::pair(TRY(Directory::open(is_gits ? parent_path(store) : store)),
                   is_gits ? kGitListName : kProjectListName);
}

}  // namespace

Strings parse_frozen_ids(std::string_view text) {
  const Strings ids = split(text, ' ');
  const auto is_id = [](const std::string& id) { return parse_unsigned(id, 16).has_value(); };
  return std::ranges::all_of(ids, is_id) ? ids : Strings();
}

Result<Strings> frozen_ids(const Directory& sandbox, const std::string& list) {
  const std::string path = join_path(kFrozenListsName, list);
  const auto text = sandbox.read(path, kKiB);
  if (!text && text.error().is_not_found()) return Strings();
  // A list that a power cut has emptied must not pass for a sandbox without changes.
  Strings ids = parse_frozen_ids(text.value_or(""));
  if (ids.empty()) return fail(sandbox.path_of(path) + " is damaged", rescue_of(sandbox));
  return ids;
}

Result<Strings> frozen_layers(const Directory& sandbox, const std::string& list) {
  Strings layers = TRY(frozen_ids(sandbox, list));
  for (std::string& layer : layers) {
    layer = concat(parent_path(parent_path(sandbox.path())), "/", kFrozenCopiesName, "/", layer);
    if (!is_directory(layer))
      return fail(concat("the frozen copy ", layer, " is missing"), rescue_of(sandbox));
  }
  return layers;
}

Result<> set_frozen_ids(const Directory& sandbox, const std::string& list, const Strings& ids) {
  if (ids.empty()) return sandbox.remove(join_path(kFrozenListsName, list));
  return TRY(sandbox.make_subdirectory(kFrozenListsName)).replace(list, join(ids, " "));
}

Result<Strings> frozen_layers_of_store(const std::string& store) {
  const auto [sandbox, list] = TRY(list_of_store(store));
  return frozen_layers(sandbox, list);
}

bool has_been_frozen(const Directory& store) {
  const auto place = list_of_store(store.path());
  return place && place->first.has(concat(kFrozenListsName, "/", place->second, kLastForkSuffix));
}

Result<> forget_frozen_layers_of_store(const Directory& store) {
  const auto [sandbox, list] = TRY(list_of_store(store.path()));
  return set_frozen_ids(sandbox, list, {});
}

}  // namespace redoubt::workspace
