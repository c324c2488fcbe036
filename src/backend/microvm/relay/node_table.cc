#include "backend/microvm/relay/node_table.h"

#include <climits>

namespace redoubt::backend {

Result<uint64_t> NodeTable::use(const Place& place, const FileStatus& status) {
  const mode_t type = status.st_mode & S_IFMT;
  if (const auto found = names_.find(place); found != names_.end()) {
    Node& known = nodes_.at(found->second);
    if (known.type == type && (known.places.size() == 1 || known.inode == status.st_ino)) {
      ++known.uses;
      return found->second;
    }
    remove(place);
  }
  if (is_full()) return fail_with_errno(ENFILE, "too many files are in use");
  nodes_[++last_] = {.type = type, .uses = 1};
  put(place, last_);
  return last_;
}

void NodeTable::add_name(uint64_t node, const Place& place, const FileStatus& status) {
  remove(place);
  const auto found = nodes_.find(node);
  if (found == nodes_.end() || is_full()) return;
  found->second.inode = status.st_ino;
  put(place, node);
}

void NodeTable::forget(uint64_t node, uint64_t uses) {
  const auto found = nodes_.find(node);
  if (found == nodes_.end()) return;
  if (uses < found->second.uses) {
    found->second.uses -= uses;
    return;
  }
  while (!found->second.places.empty()) remove(*found->second.places.back());
  nodes_.erase(found);
}

Result<std::string> NodeTable::path_of(uint64_t node) const {
  std::string path;
  while (node != kRoot) {
    const auto found = nodes_.find(node);
    if (found == nodes_.end() || found->second.places.empty())
      return fail_with_errno(ESTALE, "the file has gone");
    const Place& place = *found->second.places.back();
    path = path.empty() ? place.name : concat(place.name, '/', path);
    if (path.size() >= PATH_MAX) return fail_with_errno(ENAMETOOLONG, "the path is too long");
    node = place.directory;
  }
  return path;
}

uint64_t NodeTable::named_only(const Place& place) const {
  const auto found = names_.find(place);
  return found != names_.end() && nodes_.at(found->second).places.size() == 1 ? found->second : 0;
}

uint64_t NodeTable::take(const Place& place) {
  const auto found = names_.find(place);
  if (found == names_.end()) return 0;
  const uint64_t node = found->second;
  std::erase(nodes_.at(node).places, &found->first);
  names_.erase(found);
  return node;
}

void NodeTable::put(const Place& place, uint64_t node) {
  if (node != 0) nodes_.at(node).places.push_back(&names_.emplace(place, node).first->first);
}

void NodeTable::remove(const Place& place) {
  take(place);
}

void NodeTable::exchange(const Place& first, const Place& second) {
  const uint64_t was_first = take(first);
  put(first, take(second));
  put(second, was_first);
}

}  // namespace redoubt::backend
