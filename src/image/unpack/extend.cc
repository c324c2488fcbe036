#include "image/unpack/extend.h"

#include <fcntl.h>

#include <algorithm>

#include "base/clock.h"
#include "image/unpack/documents.h"
#include "image/unpack/layer_chain.h"

namespace redoubt::image {
namespace {

// Other tools refuse a history whose steps do not match the layers.
void fit_history(std::vector<HistoryStep>& history, size_t layers) {
  const auto count = [&] {
    return static_cast<size_t>(std::ranges::count(history, false, &HistoryStep::is_empty));
  };
  while (count() > layers) history.pop_back();
  history.insert(history.begin(), layers - count(), HistoryStep());
}

}  // namespace

Result<ImageConfig> config_of(const Image& image) {
  const ImageRecord& record = image.record;
  if (image.lock.has(kConfigName)) return read_own_config(TRY(image.lock.read(kConfigName)));
  return ImageConfig{.platform = Platform::parse(record.platform).value_or(Platform::native()),
                     .environment = record.environment,
                     .working_directory = record.working_directory};
}

Result<Fd> make_archive_file(const ImageStore& store) {
  return TRY(store.begin()).directory().open_file("archive", O_RDWR | O_CREAT | O_EXCL, 0600);
}

Result<Image> extend_image(const ImageJob& job, const Extension& extension) {
  const ImageDraft draft = TRY(job.store.begin());
  LayerChain chain(job, draft);
  const Image* base = extension.base;
  if (base != nullptr) TRY(chain.add_image(*base, extension.base_layers));
  ImageConfig config = extension.config;
  if (config.platform.architecture.empty()) config.platform = job.platform;
  fit_history(config.history, chain.diff_ids().size());
  if (extension.archive >= 0) TRY(chain.add_archive(extension.archive, "unpacking"));
  config.layer_digests = chain.diff_ids();
  config.history.push_back({.created = format_time(wall_clock_ns()),
                            .created_by = extension.created_by,
                            .is_empty = extension.archive < 0});
  const std::string text = config.to_json();
  if (text.size() > kMaxDocumentSize)
    return fail("the image's configuration is larger than 4MiB",
                "shorten its variables and labels");
  ImageRecord record = record_of(TRY(ImageConfig::cleaned(config)), text);
  record.has_owners = base == nullptr || base->record.has_owners;
  record.uses_host_system =
      base != nullptr ? base->record.uses_host_system : extension.uses_host_system;
  return chain.finish(std::move(record), text);
}

}  // namespace redoubt::image
