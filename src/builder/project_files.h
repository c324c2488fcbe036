#pragma once

#include "builder/session.h"
#include "builder/worker/messages.h"

// The few files of a project that say how to build it. They are read from its snapshot, so no link
// leads to a file outside it, or to a hidden one.
namespace redoubt::builder {

// Where a path in the project leads, if that is taken for the root.
Result<std::string> resolve_in_project(const Session& session, const std::string& path);

// Nothing where there is no such file.
Result<std::optional<std::string>> read_in_project(const Session& session, const std::string& path,
                                                   size_t limit);

struct BuildFiles {
  std::string dockerfile;  // for messages
  std::string content;
  ContextPlace context;
};

// `context` and `dockerfile` are relative to the project. An empty `dockerfile` is the usual one.
Result<BuildFiles> read_build_files(const Session& session, const std::string& context,
                                    const std::string& dockerfile);
// For a Dockerfile that is not the project's.
Result<BuildFiles> with_context(const Session& session, const std::string& context,
                                BuildFiles files);

}  // namespace redoubt::builder
