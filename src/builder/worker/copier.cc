#include "builder/worker/copier.h"

#include <unistd.h>

#include "base/path.h"
#include "builder/worker/destination.h"
#include "builder/worker/source_tree.h"
#include "dockerfile/pattern.h"
#include "image/rooted_path.h"
#include "image/unpack/archive_reader.h"

namespace redoubt::builder {
namespace {

using dockerfile::Pattern;
using dockerfile::Source;
using image::LayerEntry;
using MemberKind = LayerEntry::Kind;

constexpr size_t kMostMatches = 100'000;

Result<std::unique_ptr<image::ArchiveReader>> open_tar(int fd) {
  TRY(check(lseek(fd, 0, SEEK_SET), "cannot read an archive"));
  const auto buffer = std::make_shared<std::string>(128 * kKiB, '\0');
  const auto read = [fd, buffer]() -> Result<std::string_view> {
    return std::string_view(buffer->data(), TRY(read_some(fd, buffer->data(), buffer->size())));
  };
  return image::ArchiveReader::open(image::ArchiveReader::Format::kTar,
                                    TRY(image::decompress(read)));
}

// As in Docker, only the content tells.
bool is_tar(int fd) {
  const auto reader = open_tar(fd);
  return reader && (*reader)->next_entry().value_or(std::nullopt).has_value();
}

Result<std::string> member_path(const std::string& path) {
  if (contains(split(path, '/'), ".."))
    return fail(concat("the archive's ", path.substr(0, 200), " leads out of the destination"));
  return absolute_path("/", path).substr(1);
}

Result<image::LayerStack> open_stored_layers(const Strings& trees) {
  image::LayerStack layers;
  for (const std::string& tree : trees)
    TRY(layers.add_stored(TRY(Directory::open(parent_path(tree)))));
  return layers;
}

class Copier {
 public:
  Copier(const dockerfile::Copy& copy, SourceTree& from, Destination& to)
      : copy_(copy), from_(from), to_(to) {}

  Result<> run(const std::vector<int>& downloads) {
    for (const std::string& pattern : copy_.excludes) TRY(excludes_.add(pattern));
    target_ = TRY(to_.resolve(copy_.destination));
    if (copy_.sources.empty()) return to_.make_directories(target_);
    size_t next_download = 0;
    for (const Source& source : copy_.sources) {
      if (source.kind == Source::Kind::kUrl) {
        TRY(put_file(downloads.at(next_download++), source.name, new_file(0600),
                     copy_.unpacks_downloads));
      } else if (source.kind == Source::Kind::kText) {
        TRY(to_.add_text(TRY(place_file(source.name, new_file(0644))), source.value));
      } else if (source.kind == Source::Kind::kLink) {
        TRY(put_link(source));
      } else {
        TRY(copy_.keeps_parents ? put_with_parents(source) : put_matches(source.value.substr(1)));
      }
    }
    return {};
  }

 private:
  LayerEntry new_file(mode_t mode) const {
    return {.kind = MemberKind::kFile, .mode = mode, .modified = to_.now()};
  }

  Result<> put_link(const Source& source) {
    TRY(to_.make_directories(target_));
    return to_.add({.kind = MemberKind::kLink,
                    .path = join_path(target_, source.name),
                    .target = source.value,
                    .mode = 0777,
                    .modified = to_.now()});
  }

  // As in BuildKit, wildcards need not match anything.
  Result<> put_matches(const std::string& pattern) {
    Strings paths = {""};
    for (const std::string& part : split(pattern, '/')) paths = TRY(extend_matches(paths, part));
    for (const std::string& path : paths) {
      const std::string real = TRY(from_.resolve(path));
      const auto found = TRY(from_.find(real));
      if (!found && !dockerfile::has_wildcards(pattern))
        return Failure(from_.explain_absence(real));
      if (found) TRY(put_source(real, base_name(path), found->entry));
    }
    return {};
  }

  Result<Strings> extend_matches(const Strings& directories, const std::string& part) {
    Strings paths;
    for (const std::string& directory : directories) {
      if (!dockerfile::has_wildcards(part)) {
        paths.push_back(join_path(directory, part));
        continue;
      }
      const Pattern pattern = TRY(Pattern::parse(part, Pattern::Dialect::kPath));
      for (const std::string& name : TRY(from_.names_in(TRY(from_.resolve(directory))))) {
        if (pattern.matches(name)) paths.push_back(join_path(directory, name));
      }
      // Links can make a tree endless.
      if (paths.size() > kMostMatches)
        return fail(concat("a wildcard matches over ", kMostMatches, " paths"),
                    "copy their directory");
    }
    return paths;
  }

  // Of a directory, only what is in it is copied.
  Result<> put_source(const std::string& path, const std::string& name, LayerEntry entry) {
    if (entry.kind == MemberKind::kFile) {
      if (excludes_.ignores(name)) return {};
      return put_file(TRY(from_.open(path)).get(), name, std::move(entry), copy_.unpacks_files);
    }
    if (!to_.is_directory(target_)) {
      TRY(to_.make_directories(parent_path(target_)));
      entry.path = target_;
      TRY(to_.add(std::move(entry)));
    }
    return put_tree(path, "", target_, nullptr);
  }

  Result<> put_file(int fd, const std::string& name, LayerEntry entry, bool unpacks) {
    if (unpacks && is_tar(fd)) {
      TRY(to_.make_directories(target_));
      return located(to_.add_archive(fd, [&] { return unpack(fd); }), name);
    }
    return to_.add_file(TRY(place_file(name, std::move(entry))), fd);
  }

  Result<LayerEntry> place_file(const std::string& name, LayerEntry entry) {
    const bool is_into = copy_.destination.ends_with('/') || to_.is_directory(target_);
    if (!is_into && std::exchange(has_filled_target_, true))
      return fail("several files cannot be copied to one", "end the destination with a slash");
    entry.path = is_into ? join_path(target_, name) : target_;
    TRY(to_.make_directories(parent_path(entry.path)));
    return entry;
  }

  Result<> put_with_parents(const Source& source) {
    const std::string top = TRY(from_.resolve(source.name));
    const std::string wanted =
        is_within(source.value, source.name) ? relative_path(source.value, source.name) : "";
    const std::string path = join_path(top, wanted);
    if (!dockerfile::has_wildcards(wanted) && !TRY(from_.find(path)))
      return Failure(from_.explain_absence(path));
    TRY(to_.make_directories(target_));
    const Pattern pattern = TRY(Pattern::parse(wanted, Pattern::Dialect::kPath));
    return put_tree(top, "", target_, wanted.empty() ? nullptr : &pattern);
  }

  // `relative` is the directory's path within the source, and `place` is where its entries go.
  Result<> put_tree(const std::string& top, const std::string& relative, const std::string& place,
                    const Pattern* wanted) {
    if (split(relative, '/').size() > image::kMaxImageDepth)
      return fail(concat(relative, " lies more than ", image::kMaxImageDepth, " directories deep"));
    for (const std::string& name : TRY(from_.names_in(join_path(top, relative)))) {
      const std::string inner = join_path(relative, name);
      const bool is_taken =
          !excludes_.ignores(inner) && (wanted == nullptr || wanted->covers(inner));
      const bool is_on_the_way = excludes_.ignores(inner)
                                     ? excludes_.may_keep_beneath(inner)
                                     : wanted == nullptr || wanted->may_match_beneath(inner);
      auto found =
          is_taken || is_on_the_way ? TRY(from_.find(join_path(top, inner))) : std::nullopt;
      if (!found) continue;
      found->entry.path = join_path(place, name);
      if (found->entry.kind == MemberKind::kDirectory) {
        const std::string real = TRY(to_.resolve(found->entry.path));
        waiting_.push_back(std::move(found->entry));
        if (is_taken) TRY(put_waiting());
        TRY(put_tree(top, inner, to_.is_directory(real) ? real : join_path(place, name), wanted));
        if (!waiting_.empty()) waiting_.pop_back();
      } else if (is_taken) {
        TRY(put_waiting());
        TRY(found->entry.kind == MemberKind::kFile
                ? to_.add_file(found->entry, TRY(from_.open(join_path(top, inner))).get(),
                               found->inode)
                : to_.add(found->entry));
      }
    }
    return {};
  }

  Result<> put_waiting() {
    for (LayerEntry& directory : std::exchange(waiting_, {}))
      TRY(put_directory(std::move(directory)));
    return {};
  }

  // A link to a directory, such as /bin, stays one.
  Result<> put_directory(LayerEntry entry) {
    const std::string real = TRY(to_.resolve(entry.path));
    return real != entry.path && to_.is_directory(real) ? Result<>() : to_.add(std::move(entry));
  }

  Result<> unpack(int fd) {
    const auto reader = TRY(open_tar(fd));
    while (auto entry = TRY(reader->next_entry())) {
      const std::string path = TRY(member_path(entry->path));
      if (path.empty() || entry->kind == MemberKind::kSpecial || excludes_.ignores(path)) continue;
      entry->path = join_path(target_, path);
      if (entry->kind == MemberKind::kHardLink)
        entry->target = join_path(target_, TRY(member_path(entry->target)));
      if (entry->kind == MemberKind::kFile) {
        TRY(to_.add_member(*entry, [&] { return reader->next_piece(); }));
      } else {
        TRY(entry->kind == MemberKind::kDirectory ? put_directory(*entry) : to_.add(*entry));
      }
    }
    return {};
  }

  const dockerfile::Copy& copy_;
  SourceTree& from_;
  Destination& to_;
  dockerfile::IgnoreRules excludes_;
  std::string target_;
  bool has_filled_target_ = false;
  // Directories that are copied only if something beneath them is.
  std::vector<LayerEntry> waiting_;
};

}  // namespace

Result<CopyReport> copy_files(const CopyJob& job, int archive, const std::vector<int>& downloads) {
  const std::unique_ptr<SourceTree> from = job.context
                                               ? TRY(open_context(*job.context))
                                               : as_source(TRY(open_stored_layers(job.source)));
  const auto writer =
      job.writes ? TRY(image::ArchiveWriter::open(archive, image::Compression::kNone)) : nullptr;
  const auto to = TRY(Destination::open(job, TRY(open_stored_layers(job.base)), writer.get()));
  TRY(Copier(job.copy, *from, *to).run(downloads));
  if (writer) TRY(writer->finish());
  CopyReport report = to->finish();
  report.hidden = from->hidden();
  return report;
}

}  // namespace redoubt::builder
