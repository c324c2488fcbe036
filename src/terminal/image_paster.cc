#include "terminal/image_paster.h"

#include "base/report.h"
#include "terminal/clipboard.h"
#include "terminal/dropped_paths.h"

namespace redoubt::terminal {
namespace {

std::string as_paste(std::string_view text) {
  return concat(InputScanner::kPasteStart, text, InputScanner::kPasteEnd);
}

}  // namespace

void ImagePaster::take(std::string_view input, bool takes_pastes) {
  takes_pastes_ = takes_pastes;
  for (InputScanner::Piece& piece : scanner_.scan(input)) waiting_.push_back(std::move(piece));
  go_on();
}

void ImagePaster::interrupt() {
  if (std::string rest = scanner_.interrupt(); !rest.empty()) {
    waiting_.push_back({.bytes = std::move(rest)});
    go_on();
  }
}

void ImagePaster::go_on() {
  using Kind = InputScanner::Piece::Kind;
  // Some terminals send a drop without bracketed-paste markers. A real paste has none either while
  // the sandbox has bracketed paste off, so unmarked drops are ignored if the sandbox can write the
  // clipboard.
  const bool takes_unmarked = takes_pastes_ && !access_.grants.clipboard_write;
  std::string keys;
  for (; !waiting_.empty() && !is_reading_clipboard_; waiting_.pop_front()) {
    const auto& [kind, bytes] = waiting_.front();
    if (kind == Kind::kPaste) {
      keys += with_images_brought(bytes);
    } else if (kind == Kind::kUnmarked && takes_unmarked) {
      // Agents attach an image only when its path comes as a paste.
      const std::string text = with_images_brought(bytes);
      keys += text == bytes ? text : as_paste(text);
    } else if (kind != Kind::kPasteKey || !takes_pastes_ || !start_clipboard_read(bytes)) {
      keys += bytes;
    }
  }
  sink_(keys);
}

std::string ImagePaster::with_images_brought(const std::string& text) {
  std::string out;
  size_t done = 0;
  for (const DroppedPath& dropped : dropped_images(text)) {
    const std::string inside = bring(dropped.path, {});
    if (inside.empty()) continue;
    out += concat(text.substr(done, dropped.begin - done), inside);
    done = dropped.begin + dropped.length;
  }
  return out + text.substr(done);
}

// Where the clipboard has no image, the program inside gets the key itself.
Result<> ImagePaster::start_clipboard_read(const std::string& key) {
  if (!background_) background_ = TRY(Background::create(loop_));
  is_reading_clipboard_ = true;
  background_->run([this, key, host = current_environment(), project = access_.project] {
    return [this, key, image = read_clipboard_image(host, project)] {
      if (!image) complain(located(image, "cannot paste an image").error());
      const std::string inside = image && !image->empty() ? bring("", *image) : "";
      waiting_.push_front({.bytes = inside.empty() ? key : as_paste(inside)});
      is_reading_clipboard_ = false;
      go_on();
    };
  });
  return {};
}

std::string ImagePaster::bring(const std::string& path, std::string_view bytes) {
  const Result<std::string> inside = access_.bring_image(path, bytes);
  if (!inside) complain(inside.error());
  if (inside && !inside->empty()) brought_.push_back(path.empty() ? "the clipboard" : path);
  return inside.value_or("");
}

void ImagePaster::complain(const Error& error) {
  if (std::exchange(last_complaint_, error.message) != error.message) say(error);
}

}  // namespace redoubt::terminal
