#include "workspace/worker/git/fast_import.h"

#include <fcntl.h>
#include <unistd.h>

namespace redoubt::workspace {
namespace {

std::string c_quoted(const std::string& path) {
  std::string text = "\"";
  for (const char byte : path) {
    if (byte == '"' || byte == '\\' || byte == '\n') text += '\\';
    text += byte == '\n' ? 'n' : byte;
  }
  return text + "\"";
}

}  // namespace

Result<FastImport> FastImport::begin(const Quarantine& quarantine) {
  const Directory& place = quarantine.directory();
  TRY(place.remove("stream"));
  return FastImport(quarantine, TRY(place.open_file("stream", O_RDWR | O_CREAT | O_EXCL, 0600)));
}

Result<> FastImport::add_commit(const Commit& commit) const {
  const std::string ref = "refs/heads/" + commit.branch;
  const bool follows_branch = commit.parent.size() < 40;
  return write_all(
      stream_.get(),
      concat("reset ", ref, "\ncommit ", ref, "\ncommitter ", commit.committer, "\ndata ",
             commit.message.size(), "\n", commit.message, "\n",
             commit.parent.empty()
                 ? ""
                 : concat("from ", follows_branch ? "refs/heads/" : "", commit.parent, "\n")));
}

Result<> FastImport::add_file(const std::string& path, std::string_view mode,
                              std::string_view content) const {
  TRY(write_all(stream_.get(),
                concat("M ", mode, " inline ", c_quoted(path), "\ndata ", content.size(), "\n")));
  TRY(write_all(stream_.get(), content));
  return write_all(stream_.get(), "\n");
}

Result<> FastImport::remove(const std::string& path) const {
  return write_all(stream_.get(), concat("D ", c_quoted(path), "\n"));
}

Result<> FastImport::finish() const {
  TRY(check(lseek(stream_.get(), 0, SEEK_SET), "cannot rewind a file"));
  TRY(quarantine_.run_on_file({"fast-import", "--quiet", "--force"}, stream_.get()));
  return quarantine_.directory().remove("stream");
}

bool has_git_component(const std::string& path) {
  return contains(split(lower_case(path), '/'), ".git");
}

std::string_view git_mode_of(const Entry& entry) {
  if (entry.is_link()) return "120000";
  return (entry.mode & S_IXUSR) != 0 ? "100755" : "100644";
}

}  // namespace redoubt::workspace
