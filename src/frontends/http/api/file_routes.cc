// The routes of the files inside a running sandbox.
#include <array>

#include "client/files.h"
#include "frontends/http/api/call.h"

namespace redoubt::http {
namespace {

constexpr uint64_t kPieceOfFile = 8 * kMiB;
// It is buffered until it is whole, so that an upload that breaks off damages no file.
constexpr size_t kLargestUpload = 256 * kMiB;
constexpr int64_t kUsualListing = 10'000;
constexpr std::array kEntryTypes = {"file", "directory", "link", "other"};

Result<> serve_file(ApiCall& call) {
  const client::LiveSandbox sandbox = TRY(call.server.fleet.running(call.sandbox));
  uint64_t offset = call.number("offset", 0);
  uint64_t left = call.number("length", INT64_MAX);
  const auto next_piece = [&] {
    return client::read_inside(sandbox, call.query["path"].text(), std::min(left, kPieceOfFile),
                               offset);
  };
  TRY(call.reserve(2 * std::min(left, kPieceOfFile)));
  client::FileContent piece = TRY(next_piece());
  call.trip.add_header("Redoubt-File-Size", concat(piece.size));
  if (piece.bytes.size() < kPieceOfFile) return call.trip.reply(200, kBytesType, piece.bytes);

  // A file that grows is sent as long as it was at first.
  left = std::clamp(piece.size - std::min(piece.size, offset), kPieceOfFile, left);
  TRY(call.trip.begin_stream(kBytesType));
  while (!piece.bytes.empty()) {
    TRY(call.trip.send(piece.bytes));
    offset += piece.bytes.size();
    left -= piece.bytes.size();
    piece = left > 0 ? TRY(next_piece()) : client::FileContent();
  }
  return call.trip.end_stream();
}

Result<> serve_upload(ApiCall& call) {
  const JsonValue& spelled = call.query["mode"];
  const uint64_t mode = parse_unsigned(spelled.text(), 8).value_or(0);
  if (spelled.type() != JsonValue::Type::kNull && (mode == 0 || mode > 0777))
    return fail_input("mode is not a file's permissions", "write them in octal, from 001 to 777");
  const client::LiveSandbox sandbox = TRY(call.server.fleet.running(call.sandbox));
  const std::string bytes = TRY(or_fix(call.read_whole_body(kLargestUpload),
                                       "for more, write to the stdin of a command: cat > FILE"));
  TRY(client::write_inside(sandbox, call.query["path"].text(), bytes, static_cast<mode_t>(mode)));
  return call.trip.reply(204);
}

Result<> serve_directory(ApiCall& call) {
  const client::LiveSandbox sandbox = TRY(call.server.fleet.running(call.sandbox));
  const size_t most = call.number("limit", kUsualListing);
  const client::DirectoryListing listing =
      TRY(client::list_inside(sandbox, call.query["path"].text(), most));
  Strings entries;
  for (const client::FileEntry& head : listing.entries) {
    JsonObject entry;
    entry.text("name", head.path).text("type", kEntryTypes.at(static_cast<size_t>(head.type)));
    entry.number("size", static_cast<int64_t>(head.size)).number("mode", head.mode);
    if (head.type == client::FileEntry::Type::kLink) entry.text("target", head.target);
    TRY(call.reserve(entries.emplace_back(entry.str()).size()));
  }
  JsonObject json;
  json.raw("entries", json_array(entries)).flag("truncated", listing.is_truncated);
  return call.trip.reply_json(200, json.str());
}

}  // namespace

ApiHandlers file_handlers() {
  return {
      {"readFile", serve_file}, {"writeFile", serve_upload}, {"listDirectory", serve_directory}};
}

}  // namespace redoubt::http
