#include "image/store.h"

#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/json.h"
#include "base/path.h"

namespace redoubt::image {
namespace {

constexpr int kNamesVersion = 1;
// Version 1 has one tree in place of layers.
constexpr int kImageVersion = 2;
constexpr const char* kRecordName = "image.json";
constexpr const char* kNamesName = "names.json";
constexpr size_t kShortestId = 12;

std::string directory_name(const std::string& digest) {
  return digest.substr(kDigestPrefix.size());
}

std::string to_json(const ImageRecord& record) {
  JsonObject json;
  json.number("version", kImageVersion).text("digest", record.digest);
  json.text("platform", record.platform).texts("environment", record.environment);
  json.text("working_directory", record.working_directory).text("user", record.user);
  json.texts("layers", record.layers).texts("stack", record.stack);
  json.flag("has_owners", record.has_owners).text("home", record.home);
  json.text("workspace", record.workspace).flag("uses_host_system", record.uses_host_system);
  json.number("bytes", static_cast<int64_t>(record.bytes)).number("added_ns", record.added_ns);
  return json.str() + "\n";
}

// `member` is one that every whole file of its kind has.
Result<JsonValue> read_stored(const Directory& directory, const std::string& name,
                              std::string_view member, int latest_version) {
  const std::string path = directory.path_of(name);
  JsonValue json = JsonValue::parse(TRY(directory.read(name))).value_or(JsonValue());
  if (json["version"].number() != 1)
    TRY(check_format_version(json["version"].number(), latest_version, path));
  if (json[member].type() == JsonValue::Type::kNull) return fail(path + " is damaged");
  return json;
}

struct OwnedName {
  std::string owner;
  std::string name;
};

OwnedName split_key(const std::string& key) {
  const size_t space = key.rfind(' ');
  if (space == std::string::npos) return {.name = key};
  return {key.substr(0, space), key.substr(space + 1)};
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
      TRY(or_fix(read_stored(directory_, kNamesName, "names", kNamesVersion),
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
      JsonObject().number("version", kNamesVersion).raw("names", members.str()).str() + "\n");
}

Result<Strings> ImageStore::digests() const {
  Strings found;
  for (const DirectoryEntry& entry : TRY(directory_.entries())) {
    std::string digest = concat(kDigestPrefix, entry.name);
    if (is_digest(digest)) found.push_back(std::move(digest));
  }
  return found;
}

std::string ImageStore::key_of(const std::string& name) const {
  return owner_.empty() ? name : concat(owner_, " ", name);
}

ImageStore::Listed ImageStore::listed(const Names& names, const ImageRecord& record) {
  Listed image{.record = record};
  for (const auto& [key, digest] : names) {
    if (digest != record.digest) continue;
    const OwnedName owned = split_key(key);
    (owned.owner.empty() ? image.names : image.owned_names[owned.owner]).push_back(owned.name);
  }
  return image;
}

Result<ImageStore::Match> ImageStore::match(const Names& names, const std::string& text) const {
  const std::string name = TRY(ImageReference::parse(text)).str();
  for (const std::string& key : {key_of(name), name}) {
    if (names.contains(key)) return Match{names.at(key), {key}};
  }

  const std::string start = text.starts_with(kDigestPrefix) ? text : concat(kDigestPrefix, text);
  Strings fitting = TRY(digests());
  std::erase_if(fitting, [&](const std::string& digest) { return !digest.starts_with(start); });
  const bool is_id = fitting.size() == 1 && start.size() >= kDigestPrefix.size() + kShortestId;
  Match found{.digest = is_id ? fitting[0] : ""};
  Strings known;
  for (const auto& [key, digest] : names) {
    const OwnedName other = split_key(key);
    const bool is_visible = other.owner.empty() || other.owner == owner_;
    if (is_visible) known.push_back(other.name);
    if (digest == found.digest && (is_visible || owner_.empty())) found.names.push_back(key);
  }
  // Knowing a digest gives an owner no image that it has no name for.
  if (is_id && (owner_.empty() || !found.names.empty())) return found;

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

Result<ImageRecord> ImageStore::read_record(const std::string& digest) const {
  if (!is_digest(digest)) return fail(concat("'", digest, "' is not an image's digest"));
  const Directory own = TRY(directory_.subdirectory(directory_name(digest)));
  const JsonValue json = TRY(or_fix(read_stored(own, kRecordName, "digest", kImageVersion),
                                    "remove it with: redoubt image remove " + digest));
  return ImageRecord{.digest = digest,
                     .platform = json["platform"].text(),
                     .environment = json["environment"].texts(),
                     .working_directory = json["working_directory"].text(),
                     .user = json["user"].text(),
                     .bytes = static_cast<uint64_t>(json["bytes"].number()),
                     .added_ns = json["added_ns"].number(),
                     .layers = json["layers"].texts(),
                     .stack = json["stack"].texts(),
                     .has_owners = json["has_owners"].flag(),
                     .home = json["home"].text(),
                     .workspace = json["workspace"].text(),
                     .uses_host_system = json["uses_host_system"].flag()};
}

Result<Image> ImageStore::open_image(const std::string& digest) const {
  Image image{.record = TRY(read_record(digest))};
  image.lock = TRY(directory_.subdirectory(directory_name(digest)));
  TRY(take_lock(image.lock, LOCK_SH));
  // A missing layer must not pass for a missing image.
  image.root = TRY(
      as_kind(ErrorKind::kOther, or_fix(open_stack(directory_, image.record.stack),
                                        "remove the image with: redoubt image remove " + digest)));
  if (image.record.layers.empty() && !image.record.has_owners)
    TRY(image.root.add_stored(TRY(image.lock.subdirectory(""))));
  return image;
}

Result<Image> ImageStore::find(const std::string& text) const {
  const Directory locked = TRY(lock(LOCK_SH));
  return open_image(TRY(match(TRY(read_names()), text)).digest);
}

Result<Image> ImageStore::find_digest(const std::string& digest) const {
  const Directory locked = TRY(lock(LOCK_SH));
  return open_image(digest);
}

Result<StoredLayer> ImageStore::find_layer(const std::string& id) const {
  const Directory locked = TRY(lock(LOCK_SH));
  Directory own = TRY(layer_directory(directory_, id));
  TRY(take_lock(own, LOCK_SH));
  LayerRecord record = TRY(read_layer_record(own));
  return StoredLayer{std::move(record), std::move(own)};
}

Result<ImageDraft> ImageStore::begin() const {
  const Directory locked = TRY(lock(LOCK_SH));
  Directory drafts = TRY(directory_.make_subdirectory(kDraftsName));
  Directory own = TRY(drafts.make_subdirectory(to_hex(random_bytes(8))));
  TRY(take_lock(own, LOCK_SH));
  return ImageDraft(std::move(drafts), std::move(own));
}

Result<Image> ImageStore::commit(const ImageDraft& draft, const ImageRecord& record,
                                 const std::string& config) const {
  const Directory& own = draft.directory();
  const Directory whole = TRY(own.make_subdirectory("whole"));
  TRY(whole.create(kRecordName, to_json(record)));
  if (!config.empty()) TRY(whole.create(kConfigName, config));
  // Otherwise a power cut could leave a name on empty files.
  TRY(check(syncfs(own.fd()), "cannot write the image to the disk"));

  const Directory locked = TRY(lock(LOCK_EX));
  const Directory layers = TRY(directory_.make_subdirectory(kStoredLayersName));
  for (size_t i = 0; i < record.layers.size(); ++i) {
    if (!layers.has(record.layers[i]))
      TRY(own.move(join_path(kStoredLayersName, concat(i)), layers, record.layers[i]));
  }
  TRY(layers.flush());
  const std::string place = directory_name(record.digest);
  if (!directory_.has(place)) {
    TRY(own.move("whole", directory_, place));
  } else if (TRY(read_record(record.digest)).layers.empty()) {
    // An earlier release's tree stays for as long as a sandbox may have it mounted.
    const Directory earlier = TRY(directory_.subdirectory(place));
    if (!config.empty()) TRY(earlier.replace_durably(kConfigName, config));
    TRY(earlier.replace_durably(kRecordName, to_json(record)));
  }
  TRY(directory_.flush());
  return open_image(record.digest);
}

Result<> ImageStore::add_name(const Image& image, const ImageReference& name) const {
  const Directory locked = TRY(lock(LOCK_EX));
  Names names = TRY(read_names());
  names[key_of(name.str())] = image.record.digest;
  return write_names(names);
}

Result<std::string> ImageStore::remove_name(const std::string& text) const {
  const Directory locked = TRY(lock(LOCK_EX));
  Names names = TRY(read_names());
  auto found = match(names, text);
  if (!found && found.error().is_not_found()) found.error().fix = "see redoubt image list";
  if (!found) return Failure(found.error());
  size_t removed = 0;
  for (const std::string& key : found->names)
    removed += owner_.empty() || split_key(key).owner == owner_ ? names.erase(key) : 0;
  if (removed == 0 && !owner_.empty())
    return fail(ErrorKind::kDenied, concat("the image ", text, " is not this token's"));
  TRY(write_names(names));
  return found->digest;
}

}  // namespace redoubt::image
