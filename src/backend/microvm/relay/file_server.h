#pragma once

#include "backend/microvm/relay/file_request.h"
#include "backend/microvm/relay/node_table.h"
#include "backend/microvm/wire/messages.h"
#include "base/directory.h"

namespace redoubt::backend {

// Answers a guest's FUSE requests from a tree. The guest's kernel may be compromised, so nothing
// that a kernel would have checked is taken for granted: no link is followed, and only regular
// files and directories are opened. What may be read and written is for the relay's container to
// decide.
class FileServer {
 public:
  FileServer(Directory root, wire_protocol::View view, std::optional<confine::IdMap> ids)
      : root_(std::move(root)), view_(view), ids_(ids) {}

  // Returns the reply, which is empty where a request has none. An error means that the bytes were
  // not a FUSE request.
  Result<std::string> answer(std::string_view bytes);

 private:
  using Reply = Result<std::string>;
  using Place = NodeTable::Place;

  // A name in a directory that is open.
  struct Entry {
    Place place;
    Fd directory;
    const char* name() const { return place.name.c_str(); }
  };

  bool is_fixed() const { return view_ == wire_protocol::View::kFixed; }
  bool is_layer() const { return view_ == wire_protocol::View::kLayer; }
  Reply dispatch(uint32_t operation, FileRequest& request);
  void forget(uint32_t operation, FileRequest& request);

  bool is_closed(std::string_view directory) const;
  Result<> check_changeable(uint64_t node) const;
  Result<Fd> locate(uint64_t node) const;
  Result<Entry> take_entry(uint64_t directory, FileRequest& request) const;
  Result<Fd> reopen(uint64_t node, mode_t type, int flags) const;
  Result<Fd> file_for(uint64_t node, uint64_t handle, mode_t type) const;
  fuse_open_out keep_open(uint64_t node, Fd file, uint32_t flags);
  uint64_t seconds_valid() const;
  fuse_attr attributes_of(const FileStatus& status);
  Result<fuse_entry_out> enter(int directory, const Place& place);
  Reply describe(const Entry& entry);

  // file_reading.cc
  Reply begin(FileRequest& request);
  Reply look_up(FileRequest& request);
  Reply get_attributes(FileRequest& request);
  Reply read_link(FileRequest& request);
  Reply open_file(FileRequest& request);
  Reply open_directory(FileRequest& request);
  Reply read_file(FileRequest& request);
  Reply list(FileRequest& request, bool with_attributes);
  Reply list_names(FileRequest& request) { return list(request, false); }
  Reply list_entries(FileRequest& request) { return list(request, true); }
  Reply release(FileRequest& request);
  Reply measure(FileRequest& request);

  // file_changes.cc
  Reply set_attributes(FileRequest& request);
  Reply create(FileRequest& request);
  Reply make_node(FileRequest& request);
  Reply make_directory(FileRequest& request);
  Reply make_symbolic_link(FileRequest& request);
  Reply make_hard_link(FileRequest& request);
  Reply remove(FileRequest& request, int flags);
  Reply remove_file(FileRequest& request);
  Reply remove_directory(FileRequest& request);
  Reply move(FileRequest& request, uint64_t directory, uint32_t flags);
  Reply rename(FileRequest& request);
  Reply rename_with_flags(FileRequest& request);
  Reply write_file(FileRequest& request);
  Reply synchronise(FileRequest& request);
  mode_t permissions(const FileRequest& request, mode_t mode) const;

  // file_owners.cc
  void show_owner(fuse_attr& attributes) const;
  Result<> set_owner(const Fd& file, uint32_t uid, uint32_t gid) const;
  Result<> give_to_creator(const Entry& entry, const FileRequest& request) const;

  // file_layer.cc
  void keep_reachable(const Entry& entry);
  Reply get_mark(FileRequest& request);
  Reply set_mark(FileRequest& request);

  Directory root_;
  wire_protocol::View view_;
  std::optional<confine::IdMap> ids_;
  NodeTable nodes_;
  std::map<std::pair<uint64_t, uint64_t>, Fd> open_;  // by node and handle
  std::map<uint64_t, Fd> unlinked_;                   // by node, until the guest forgets it
  uint64_t last_handle_ = 0;
  std::map<dev_t, uint64_t> devices_;
};

}  // namespace redoubt::backend
