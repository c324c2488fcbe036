#include "image/unpack/assemble.h"

#include "base/path.h"
#include "image/unpack/documents.h"
#include "image/unpack/layer_chain.h"

namespace redoubt::image {
namespace {

// Knowing a digest does not entitle an API token, or a Dockerfile, to what is stored under it.
bool may_reuse(const ImageJob& job) {
  return job.store.owner().empty() && !job.is_for_dockerfile;
}

Result<> add_layers(const ImageJob& job, LayerChain& chain, const Strings& digests,
                    const std::vector<Descriptor>& blobs, const LayerOpener& open_layer) {
  for (size_t i = 0; i < digests.size(); ++i) {
    if (may_reuse(job) && TRY(chain.add_stored(digests[i]))) {
      TRY(compare_blob(job.store.directory(), chain.top_id(), blobs[i].digest));
      continue;
    }
    const std::string layer = concat("layer ", i + 1, " of ", digests.size());
    const Fd file = TRY(located(open_layer(i), layer));
    const std::string digest =
        TRY(located(chain.add_archive(file.get(), "unpacking " + layer), layer));
    // Without this, one image could take the id of another, and so its place in the store.
    TRY(located(Descriptor{digests[i]}.expect(0, digest), layer));
  }
  return {};
}

bool is_stored_in_layers(const Result<Image>& image) {
  return image && !image->record.layers.empty();
}

Result<AddedImage> store_and_name(const ImageJob& job, const LayerChain& chain, ImageRecord record,
                                  const std::string& config) {
  if (!TRY(chain.has_files())) return fail("it has no files in it");
  const bool was_there =
      may_reuse(job) && is_stored_in_layers(job.store.find_digest(record.digest));
  record.has_owners = true;
  const Image image = TRY(chain.finish(std::move(record), config));
  TRY(job.store.add_name(image, job.name));
  return AddedImage{image.record, was_there};
}

}  // namespace

ImageRecord record_of(const ImageConfig& config, const std::string& text) {
  const auto label = [&](const char* name) {
    const auto found = config.labels.find(name);
    return found == config.labels.end() ? "" : found->second;
  };
  const auto place = [&](const char* name) {
    const std::string path = label(name);
    return path == "/" || path != absolute_path("/", path) || contains(path, '\0') ? "" : path;
  };
  return {.digest = digest_of(text),
          .platform = config.platform.str(),
          .environment = config.environment,
          .working_directory = config.working_directory,
          .user = config.user,
          .home = place(kHomeLabel),
          .workspace = place(kWorkspaceLabel)};
}

Result<AddedImage> assemble_image(const ImageJob& job, const ImageDraft& draft,
                                  const std::string& config, const std::vector<Descriptor>& blobs,
                                  const LayerOpener& open_layer) {
  const ImageConfig parsed = TRY(read_config(config));
  if (!parsed.platform.serves(job.platform)) {
    return fail(concat("it is for ", parsed.platform.str(), ", not for ", job.platform.str()),
                "to take it all the same, add --platform " + parsed.platform.str());
  }
  if (parsed.layer_digests.size() != blobs.size())
    return fail("its manifest and its configuration disagree on the number of layers");
  const ImageRecord record = record_of(parsed, config);
  const auto stored =
      may_reuse(job) ? job.store.find_digest(record.digest) : job.store.find(job.name.str());
  if (is_stored_in_layers(stored) && stored->record.digest == record.digest) {
    const Strings& layers = stored->record.layers;
    for (size_t i = 0; i < std::min(layers.size(), blobs.size()); ++i)
      TRY(compare_blob(job.store.directory(), layers[i], blobs[i].digest));
    TRY(job.store.add_name(*stored, job.name));
    return AddedImage{stored->record, true};
  }

  LayerChain chain(job, draft);
  TRY(add_layers(job, chain, parsed.layer_digests, blobs, open_layer));
  return store_and_name(job, chain, record, config);
}

Result<AddedImage> finish_plain_image(const ImageJob& job, const ImageDraft& draft,
                                      const std::string& path, const std::string& digest,
                                      const OwnerList& owners) {
  LayerChain chain(job, draft);
  TRY(chain.add_tree(path, digest, owners));
  return store_and_name(job, chain, {.digest = digest}, "");
}

}  // namespace redoubt::image
