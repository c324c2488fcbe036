#include "store/images.h"

#include "base/report.h"
#include "base/units.h"
#include "store/retention.h"

namespace redoubt::store {
namespace {

Result<image::Image> resume_image(const image::ImageStore& store, const std::string& named,
                                  const SandboxRecord& record) {
  auto own = store.find_digest(record.image_digest);
  if (!own && own.error().is_not_found()) {
    return fail(concat("the image of the sandbox ", record.name, " is gone: ", record.image, ", ",
                       record.image_digest),
                "pull or import that very image again; diff and apply work without it");
  }
  if (!own || named.empty()) return own;
  const auto current = store.find(named);
  if (current && current->record.digest == record.image_digest) return own;
  if (TRY(image::ImageReference::parse(named)) != image::ImageReference::parse(record.image)) {
    return fail(concat("the sandbox ", record.name, " has the image ", record.image),
                "leave --image out, or choose another name");
  }
  if (current) {
    say(concat(named, " has changed; the sandbox ", record.name,
               " goes on with the image that it began with"));
  }
  return own;
}

}  // namespace

Result<std::optional<image::Image>> choose_image(const State& state, const std::string& named,
                                                 const std::optional<StoredSandbox>& kept,
                                                 const std::string& owner) {
  const bool resumes = kept && !kept->record().image_digest.empty();
  if (named.empty() && !resumes) return std::nullopt;
  if (kept && !resumes) {
    return fail(concat("the sandbox ", kept->record().name, " began without an image"),
                "leave --image out, or choose another name");
  }
  const image::ImageStore store = TRY(image::ImageStore::open(state.directory(), owner));
  if (resumes) return TRY(resume_image(store, named, kept->record()));
  // A token runs only what its server offers or its build has made, which may have no name.
  if (auto whole = store.find_digest(named)) return std::move(*whole);
  return TRY(store.find(named));
}

Result<ImageUsers> find_image_users(const State& state) {
  const State::Listing listing = TRY(state.list());
  if (!listing.unreadable.empty()) {
    return located(Result<ImageUsers>(Failure(listing.unreadable[0])),
                   "cannot tell which images are in use");
  }
  ImageUsers users;
  for (const SandboxRecord& record : listing.records) {
    if (!record.image_digest.empty() && !record.finished)
      users[record.image_digest].push_back(record.name);
  }
  return users;
}

Result<size_t> sweep_images(const State& state) {
  const image::ImageStore store = TRY(image::ImageStore::open(state.directory()));
  if (const auto retention = Retention::load(state.directory()))
    TRY(store.prune_cache(retention->state_age_ms, retention->state_bytes));
  return store.sweep([&]() -> Result<Strings> {
    Strings needed;
    for (const auto& [digest, names] : TRY(find_image_users(state))) needed.push_back(digest);
    return needed;
  });
}

std::string describe_image_space(const image::ImageStore::Listing& listing) {
  return concat(counted(listing.images.size(), "image"), " in ", format_bytes(listing.bytes),
                ", with the archives that a push needs",
                listing.cached_bytes == 0
                    ? ""
                    : concat(" and ", format_bytes(listing.cached_bytes), " of build cache"));
}

}  // namespace redoubt::store
