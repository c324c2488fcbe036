#pragma once

#include "base/directory.h"

// The trees that a sandbox writes. Each is a directory of the sandbox's own, which in a fork lies
// over frozen copies, so whatever reads a sandbox's files has to ask for all of the layers.
namespace redoubt::store {

struct SandboxTree {
  const char* name;  // of its list of frozen copies
  const char* path;  // of its own directory, within the sandbox's
};

constexpr SandboxTree kProjectTree = {"workspace", "upper"};     // over a snapshot of the project
constexpr SandboxTree kGitTree = {"git", "git/upper"};           // over one of its git directory
constexpr SandboxTree kSystemTree = {"system", "system/upper"};  // over the image
constexpr SandboxTree kHomeTree = {"home", "home"};              // over the kept home, if any
constexpr SandboxTree kScratchTree = {"scratch", "scratch"};     // /workspace, with no project
constexpr SandboxTree kSandboxTrees[] = {kProjectTree, kGitTree, kSystemTree, kHomeTree,
                                         kScratchTree};

// What the sandbox has written to a tree, as absolute paths of overlayfs layers, the topmost first:
// its own directory, and then its frozen copies. They have whiteouts and opaque directories, and
// what lies beneath the tree is not among them. None where the sandbox has no such tree.
// A sandbox without an overlay has a whole copy instead, in "upper" or in "system/copy".
Result<Strings> written_layers(const Directory& sandbox, const SandboxTree& tree);

}  // namespace redoubt::store
