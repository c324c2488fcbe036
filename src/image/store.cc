#include "image/store.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/crypto.h"
#include "base/json.h"
#include "base/path.h"

namespace redoubt::image {
namespace {

constexpr int kImageVersion = 1;
constexpr const char* kRecordName = "image.json";
constexpr const char* kNamesName = "names.json";
constexpr const char* kDraftsName = "drafts";
constexpr size_t kShortestId = 12;

std::string directory_name(const std::string& digest) {
  return digest.substr(kDigestPrefix.size());
}

std::string to_json(const ImageRecord& record) {
  JsonObject json;
  json.number("version", kImageVersion).text("digest", record.digest);
  json.text("platform", record.platform).texts("environment", record.environment);
  json.text("working_directory", record.working_directory);
  json.number("bytes", static_cast<int64_t>(record.bytes)).number("added_ns", record.added_ns);
  return json.str() + "\n";
}

// `member` is one that every whole file of its kind has.
Result<JsonValue> read_stored(const Directory& directory, const std::string& name,
                              std::string_view member) {
  const std::string path = directory.path_of(name);
  JsonValue json = JsonValue::parse(TRY(directory.read(name))).value_or(JsonValue());
  TRY(check_format_version(json["version"].number(), kImageVersion, path));
  if (json[member].type() == JsonValue::Type::kNull) return fail(path + " is damaged");
  return json;
}

Result<> take_lock(const Directory& directory, int kind) {
  return check(TEMP_FAILURE_RETRY(flock(directory.fd(), kind)), "cannot lock ", directory.path());
}

}  // namespace

Result<> require_owners(const Image& image, const std::string& name) {
  if (image.record.has_owners) return {};
  return fail(concat("an earlier release unpacked ", name, " without the owners of its files"),
              concat("get it again, with redoubt image pull ", name, " or redoubt image import"));
}

ImageDraft::~ImageDraft() {
  if (own_.fd() >= 0) ignore_failure(parent_.remove(base_name(own_.path())));
}

Result<ImageStore> ImageStore::open(const Directory& state, std::string owner) {
  ImageStore store;
  store.owner_ = std::move(owner);
  store.directory_ = TRY(state.make_subdirectory("images"));
  return store;
}

std::vector<Error> ImageStore::find_damage(const Directory& state) {
  if (!state.has("images")) return {};
  const auto listing = open(state).and_then(&ImageStore::list);
  return listing ? listing->unreadable : std::vector{listing.error()};
}

// Exclusive while names or images come and go.
Result<Directory> ImageStore::lock(int kind) const {
  Directory locked = TRY(directory_.subdirectory(""));
  TRY(take_lock(locked, kind));
  return locked;
}

Result<ImageStore::Names> ImageStore::read_names() const {
  Names names;
  if (!directory_.has(kNamesName)) return names;
  const JsonValue json =
      TRY(or_fix(read_stored(directory_, kNamesName, "names"),
                 "delete that file, and pull or import the images that you need again"));
  for (const JsonValue& name : json["names"].items()) {
    if (is_digest(name.text())) names[name.key()] = name.text();
  }
  return names;
}

Result<> ImageStore::write_names(const Names& names) const {
  JsonObject members;
  for (const auto& [name, digest] : names) members.text(name, digest);
  return directory_.replace_durably(
      kNamesName,
      JsonObject().number("version", kImageVersion).raw("names", members.str()).str() + "\n");
}

Result<Strings> ImageStore::digests() const {
  Strings found;
  for (const DirectoryEntry& entry : TRY(directory_.entries())) {
    std::string digest = concat(kDigestPrefix, entry.name);
    if (is_digest(digest)) found.push_back(std::move(digest));
  }
  return found;
}

Result<ImageStore::Match> ImageStore::match(const Names& names, const std::string& text) const {
  const std::string name = TRY(ImageReference::parse(text)).str();
  if (names.contains(name)) return Match{names.at(name), {name}};

  const std::string start = text.starts_with(kDigestPrefix) ? text : concat(kDigestPrefix, text);
  Strings fitting = TRY(digests());
  std::erase_if(fitting, [&](const std::string& digest) { return !digest.starts_with(start); });
  const bool is_id = fitting.size() == 1 && start.size() >= kDigestPrefix.size() + kShortestId;
  Match found{.digest = is_id ? fitting[0] : ""};
  Strings known;
  for (const auto& [other, digest] : names) {
    known.push_back(other);
    if (digest == found.digest) found.names.push_back(other);
  }
  if (is_id) return found;

  std::string near = nearest_word(name, known);
  for (const std::string& other : known) {
    if (other.starts_with(text + ":")) near = other;
  }
  return Failure(
      Error{.message = "there is no image " + name,
            .fix = concat(near.empty() ? "" : concat("did you mean ", near, "? If not, "),
                          "get it with: redoubt image pull ", name),
            .kind = ErrorKind::kNotFound});
}

Result<Image> ImageStore::open_image(const std::string& digest) const {
  if (!is_digest(digest)) return fail(concat("'", digest, "' is not an image's digest"));
  Directory own = TRY(directory_.subdirectory(directory_name(digest)));
  TRY(take_lock(own, LOCK_SH));
  const JsonValue json = TRY(or_fix(read_stored(own, kRecordName, "digest"),
                                    "remove it with: redoubt image remove " + digest));
  LayerStack root;
  TRY(root.add_stored(TRY(own.subdirectory(""))));
  return Image{.record = {.digest = digest,
                          .platform = json["platform"].text(),
                          .environment = json["environment"].texts(),
                          .working_directory = json["working_directory"].text(),
                          .bytes = static_cast<uint64_t>(json["bytes"].number()),
                          .added_ns = json["added_ns"].number()},
               .root = std::move(root),
               .lock = std::move(own)};
}

Result<Image> ImageStore::find(const std::string& text) const {
  const Directory locked = TRY(lock(LOCK_SH));
  return open_image(TRY(match(TRY(read_names()), text)).digest);
}

Result<Image> ImageStore::find_digest(const std::string& digest) const {
  const Directory locked = TRY(lock(LOCK_SH));
  return open_image(digest);
}

Result<ImageStore::Listing> ImageStore::list() const {
  const Directory locked = TRY(lock(LOCK_SH));
  const Names names = TRY(read_names());
  Listing listing;
  for (const std::string& digest : TRY(digests())) {
    const auto image = open_image(digest);
    if (image) {
      listing.images.push_back({image->record, TRY(match(names, digest)).names});
    } else {
      listing.unreadable.push_back(image.error());
    }
  }
  std::ranges::sort(listing.images, std::greater(),
                    [](const Listed& image) { return image.record.added_ns; });
  return listing;
}

Result<ImageDraft> ImageStore::begin() const {
  const Directory locked = TRY(lock(LOCK_SH));
  Directory drafts = TRY(directory_.make_subdirectory(kDraftsName));
  Directory own = TRY(drafts.make_subdirectory(to_hex(random_bytes(8))));
  TRY(take_lock(own, LOCK_SH));
  return ImageDraft(std::move(drafts), std::move(own));
}

Result<> ImageStore::commit(const ImageDraft& draft, const ImageRecord& record,
                            const ImageReference& name) const {
  const Directory& own = draft.directory();
  const Directory whole = TRY(own.make_subdirectory("whole"));
  TRY(own.move(ImageDraft::kRootName, whole, ImageDraft::kRootName));
  TRY(whole.create(kRecordName, to_json(record)));
  // Otherwise a power cut could leave a name on empty files.
  TRY(check(syncfs(own.fd()), "cannot write the image to the disk"));

  const Directory locked = TRY(lock(LOCK_EX));
  Names names = TRY(read_names());
  const std::string place = directory_name(record.digest);
  if (!directory_.has(place)) TRY(own.move("whole", directory_, place));
  TRY(directory_.flush());
  TRY(open_image(record.digest));
  names[name.str()] = record.digest;
  return write_names(names);
}

Result<> ImageStore::add_name(const Image& image, const ImageReference& name) const {
  const Directory locked = TRY(lock(LOCK_EX));
  Names names = TRY(read_names());
  names[name.str()] = image.record.digest;
  return write_names(names);
}

Result<std::string> ImageStore::remove_name(const std::string& text) const {
  const Directory locked = TRY(lock(LOCK_EX));
  Names names = TRY(read_names());
  auto found = match(names, text);
  if (!found && found.error().is_not_found()) found.error().fix = "see redoubt image list";
  if (!found) return Failure(found.error());
  for (const std::string& name : found->names) names.erase(name);
  TRY(write_names(names));
  return found->digest;
}

Result<size_t> ImageStore::sweep(const std::function<Result<Strings>()>& needed) const {
  const Directory drafts = TRY(directory_.make_subdirectory(kDraftsName));
  std::vector<Directory> doomed;
  size_t images = 0;
  {
    const Directory locked = TRY(lock(LOCK_EX));
    const Names names = TRY(read_names());
    for (const std::string& digest : TRY(digests())) {
      if (contains(std::views::values(names), digest)) continue;
      // A new sandbox has its image open until its record names that, so the lock comes first.
      const Directory own = TRY(directory_.subdirectory(directory_name(digest)));
      if (!take_lock(own, LOCK_EX | LOCK_NB) || contains(TRY(needed()), digest)) continue;
      TRY(directory_.move(directory_name(digest), drafts, to_hex(random_bytes(8))));
      ++images;
    }
    for (const DirectoryEntry& entry : TRY(drafts.entries())) {
      auto draft = drafts.subdirectory(entry.name);
      if (draft && take_lock(*draft, LOCK_EX | LOCK_NB)) doomed.push_back(std::move(*draft));
    }
  }
  for (const Directory& draft : doomed) TRY(drafts.remove(base_name(draft.path())));
  return images;
}

}  // namespace redoubt::image
