#include "image/layer_store.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/json.h"
#include "base/path.h"
#include "image/reference.h"

namespace redoubt::image {
namespace {

constexpr int kLayerVersion = 1;
constexpr const char* kDisputedName = "disputed";

}  // namespace

std::string LayerRecord::to_json() const {
  JsonObject json;
  json.number("version", kLayerVersion).text("id", id).text("diff_id", diff_id);
  json.text("blob_digest", blob_digest).number("blob_bytes", static_cast<int64_t>(blob_bytes));
  json.number("bytes", static_cast<int64_t>(bytes)).number("weight", static_cast<int64_t>(weight));
  return json.texts("stack", stack).str() + "\n";
}

std::string layer_id(const std::string& below, const std::string& diff_id) {
  if (below.empty()) return diff_id.substr(kDigestPrefix.size());
  return sha256_hex(concat(kDigestPrefix, below, " ", diff_id));
}

bool is_layer_id(const std::string& text) {
  return is_digest(concat(kDigestPrefix, text));
}

Result<Directory> layer_directory(const Directory& images, const std::string& id) {
  return images.subdirectory(join_path(kStoredLayersName, id));
}

Result<LayerRecord> read_layer_record(const Directory& layer) {
  const std::string path = layer.path_of(kLayerRecordName);
  const JsonValue json =
      layer.read(kLayerRecordName).and_then(JsonValue::parse).value_or(JsonValue());
  TRY(or_fix(check_format_version(json["version"].number(), kLayerVersion, path),
             "remove the images that have this layer, and get them again"));
  LayerRecord record{.id = json["id"].text(),
                     .diff_id = json["diff_id"].text(),
                     .blob_digest = json["blob_digest"].text(),
                     .blob_bytes = static_cast<uint64_t>(json["blob_bytes"].number()),
                     .bytes = static_cast<uint64_t>(json["bytes"].number()),
                     .weight = static_cast<uint64_t>(json["weight"].number()),
                     .stack = json["stack"].texts()};
  if (record.stack.empty() || !std::ranges::all_of(record.stack, is_layer_id))
    return fail(path + " is damaged", "remove the images that have this layer, and get them again");
  return record;
}

Result<LayerStack> open_stack(const Directory& images, const Strings& ids) {
  LayerStack stack;
  for (const std::string& id : ids) TRY(stack.add_stored(TRY(layer_directory(images, id))));
  return stack;
}

Result<> compare_blob(const Directory& images, const std::string& id, const std::string& digest) {
  const Directory layer = TRY(layer_directory(images, id));
  if (is_blob_disputed(layer) || TRY(read_layer_record(layer)).blob_digest == digest) return {};
  return layer.replace_durably(kDisputedName, "");
}

bool is_blob_disputed(const Directory& layer) {
  return layer.has(kDisputedName);
}

}  // namespace redoubt::image
