#include "image/pull/pull.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "image/origin.h"
#include "image/unpack/documents.h"

namespace redoubt::image {
namespace {

constexpr const char* kDownloadName = "download";

}  // namespace

Result<AddedImage> pull_image(const ImageJob& job, const RegistryAccess& access) {
  std::string step = "asking " + job.name.registry;
  uint64_t done = 0;
  uint64_t total = 0;
  const auto report = [&] { return job.progress(step, done, total); };
  const auto client = TRY(curl::HttpClient::open(
      {.ca_file = access.ca_file, .on_wait = report, .relay = access.relay}));
  RemoteRepository repository(*client, job.name, access);
  const Manifest manifest =
      TRY(find_manifest(TRY(repository.first_manifest()), job.platform,
                        std::bind_front(&RemoteRepository::manifest, &repository)));
  const std::string config = TRY(repository.document(manifest.config));

  const ImageDraft draft = TRY(job.store.begin());
  const Directory& own = draft.directory();
  UnpackBudget budget(job.most_bytes, own);
  // A layer is whole and checked before any of it is parsed.
  const auto download = [&](size_t index) -> Result<Fd> {
    const Descriptor& layer = manifest.layers[index];
    TRY(budget.allows(layer.size));
    step = concat("downloading layer ", index + 1, " of ", manifest.layers.size());
    done = 0;
    total = layer.size;
    Fd file = TRY(own.open_file(kDownloadName, O_RDWR | O_CREAT | O_EXCL, 0600));
    TRY(own.remove(kDownloadName));
    TRY(repository.download(layer, [&](std::string_view piece) -> Result<> {
      TRY(budget.spend(piece.size()));
      TRY(write_all(file.get(), piece));
      done += piece.size();
      return report();
    }));
    TRY(check(lseek(file.get(), 0, SEEK_SET), "cannot read what was downloaded"));
    return file;
  };
  AddedImage added = TRY(assemble_image(job, draft, config, manifest.layers, download));
  using enum ImageOrigin::Kind;
  TRY(add_origin(TRY(job.store.find_digest(added.record.digest)),
                 {repository.has_used_login() ? kPullWithLogin : kAnonymousPull,
                  join_path(job.name.registry, job.name.repository)}));
  return added;
}

}  // namespace redoubt::image
