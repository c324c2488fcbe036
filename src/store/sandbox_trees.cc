#include "store/sandbox_trees.h"

#include "workspace/frozen_list.h"

namespace redoubt::store {

Result<Strings> written_layers(const Directory& sandbox, const SandboxTree& tree) {
  if (!sandbox.has(tree.path)) return Strings();
  Strings layers = TRY(workspace::frozen_layers(sandbox, tree.name));
  layers.insert(layers.begin(), sandbox.path_of(tree.path));
  return layers;
}

}  // namespace redoubt::store
