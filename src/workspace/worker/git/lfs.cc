#include "workspace/worker/git/lfs.h"

#include "base/path.h"
#include "workspace/worker/apply/host_writer.h"

namespace redoubt::workspace {
namespace {

constexpr std::string_view kPointerStart = "version https://git-lfs.github.com/spec/v1\n";
constexpr std::string_view kIdLabel = "\noid sha256:";

std::string lfs_path(const Repository& repository, const std::string& id) {
  return join_path(repository.common,
                   concat("lfs/objects/", id.substr(0, 2), "/", id.substr(2, 2), "/", id));
}

}  // namespace

Result<std::string> lfs_pointer_to(const Version& file) {
  const std::string fingerprint = TRY(file.fingerprint());
  return concat(kPointerStart, kIdLabel.substr(1), fingerprint.substr(fingerprint.rfind(' ') + 1),
                "\nsize ", file.entry.size, "\n");
}

std::string lfs_object_named_by(std::string_view text) {
  const size_t at = text.find(kIdLabel);
  if (!text.starts_with(kPointerStart) || at == std::string_view::npos) return {};
  const std::string_view id = cut(text.substr(at + kIdLabel.size()), '\n').before;
  return std::string(id.size() == 64 && is_object_id(id) ? id : "");
}

Result<> find_lfs_objects(Repository& repository, const std::string& range) {
  const Layer& layer = *repository.layer;
  if (!layer.at(join_path(repository.common, "lfs/objects")).exists()) return {};
  const Quarantine& objects = *repository.objects;
  // A pointer is under 1 KiB.
  const std::string small =
      TRY(objects.run({"rev-list", "--objects", "--no-object-names", "--filter=blob:limit=1024",
                       "--filter=object:type=blob", "--filter-provided-objects", "--stdin"},
                      range));
  for (const std::string& blob : TRY(objects.read_objects(split(small, '\n')))) {
    const std::string id = lfs_object_named_by(blob);
    if (id.empty() || layer.host().has(lfs_path(repository, id))) continue;
    // Without it, the pointer came from a remote whose object was never fetched.
    const Version object = layer.at(lfs_path(repository, id));
    if (!object.is_file()) continue;
    if (object.entry.size > kMaxFileSize || !TRY(object.fingerprint()).ends_with(id))
      return fail(concat("the Git LFS object ", id, " is damaged"));
    repository.lfs_objects[id] = object;
  }
  return {};
}

Result<> store_lfs_objects(const Repository& repository) {
  const Directory& host = repository.layer->host();
  HostWriter writer(host, repository.lfs_objects.size());
  for (const auto& [id, object] : repository.lfs_objects) {
    const std::string path = lfs_path(repository, id);
    if (host.has(path)) continue;
    std::string directory;
    for (const std::string& name : split(parent_path(path), '/')) {
      directory = join_path(directory, name);
      if (!host.has(directory)) TRY(writer.make_directory(directory, 0755));
    }
    const Version readable = object.with_mode(0644);
    HostWriter::Draft draft = TRY(writer.write_draft(path, readable, file_fingerprint(0644, id)));
    TRY(writer.flush_drafts());
    TRY(writer.install(std::move(draft), Entry()));
  }
  return writer.flush();
}

}  // namespace redoubt::workspace
