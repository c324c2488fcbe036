#pragma once

#include "workspace/worker/git/repository.h"

// Git LFS keeps a large file's content beside git's objects, named by its SHA-256, and commits a
// pointer to it.
namespace redoubt::workspace {

Result<std::string> lfs_pointer_to(const Version& file);
// Empty where the text is no pointer.
std::string lfs_object_named_by(std::string_view text);

// Notes the sandbox's LFS objects that the commits in `range` point to. Fails where one is not what
// its name says.
Result<> find_lfs_objects(Repository& repository, const std::string& range);
// Gives the host those that it lacks.
Result<> store_lfs_objects(const Repository& repository);

}  // namespace redoubt::workspace
