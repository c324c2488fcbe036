#pragma once

#include <map>

#include "workspace/host_git.h"
#include "workspace/worker/layer.h"

namespace redoubt::workspace {

// Where a repository's files are, as paths in a layer.
struct GitPlace {
  Layer* layer = nullptr;
  std::string common;  // has the objects and the branches
  std::string own;     // has HEAD and the index

  std::string on_host() const { return layer->host().path_of(own); }
  bool uses_reftable() const;
};

// HEAD and the refs of one side.
struct RefState {
  std::string head;  // "ref: refs/heads/main", or an object where it is detached
  std::map<std::string, std::string> refs;

  // Empty where there is no such ref. "HEAD" gives the text of HEAD.
  std::string value_of(const std::string& ref) const;
  void set(const std::string& ref, const std::string& value);
  // The object that a text such as HEAD's leads to; empty on an unborn branch.
  std::string resolve(const std::string& head_text) const;
  std::string commit() const { return resolve(head); }
};

// The branch that a text such as HEAD's names; empty where it is detached.
std::string branch_in(std::string_view head_text);
// "main", or "a detached HEAD".
std::string describe_head(std::string_view head_text);
bool is_object_id(std::string_view text);
// git's own rules for a name, and nothing that a command line could take for an option.
bool is_well_formed_ref(std::string_view ref);

// Reads a view's or a snapshot's refs as plain data. A reftable is read by a confined git.
Result<RefState> read_refs(const Tree& tree, const GitPlace& place, const HostGit& git);
// The snapshot's, with the baseline's exceptions.
Result<RefState> read_base_refs(const GitPlace& place, const HostGit& git);
// The text of the HEAD of a git directory on the host.
Result<std::string> read_host_head(const std::string& directory, const HostGit& git);

struct ReflogEntry {
  std::string object;
  std::string message;
};
// Of "HEAD" or "refs/stash", the oldest first.
std::vector<ReflogEntry> read_reflog(const Tree& tree, const GitPlace& place, const HostGit& git,
                                     const std::string& ref);

}  // namespace redoubt::workspace
