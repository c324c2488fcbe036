#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "builder/ask_worker.h"
#include "builder/fetcher.h"
#include "builder/steps.h"
#include "image/unpack/extend.h"

namespace redoubt::builder {
namespace {

constexpr size_t kMostDownloads = 64;

// Here and not in the worker, which must not have the secrets.
Result<> refuse_secrets_in(int archive, const secrets::Vault& vault) {
  constexpr size_t kOverlap = 64 * kKiB;
  std::string window(kMiB, '\0');
  for (off_t offset = 0; !vault.secrets().empty(); offset += kMiB - kOverlap) {
    const ssize_t size = pread(archive, window.data(), window.size(), offset);
    TRY(check(size, "cannot read what was copied"));
    const std::string_view read(window.data(), static_cast<size_t>(size));
    for (const secrets::Secret& secret : vault.secrets()) {
      if (std::ranges::none_of(secret.values, std::bind_front(has_text, read))) continue;
      return fail(
          ErrorKind::kDenied,
          concat("a file that it copies has the value of the secret ", secret.grant.variable),
          "take the value out, or add the file to .dockerignore");
    }
    if (read.size() < window.size()) break;
  }
  return {};
}

class CopyStep {
 public:
  CopyStep(const StepInputs& inputs, const ImageRef& base, const dockerfile::Copy& copy)
      : inputs_(inputs), session_(inputs.session), base_(base), job_{.copy = copy} {
    job_.now_seconds = wall_clock_ns() / 1'000'000'000;
    if (base) job_.base = base->root.paths();
    for (const dockerfile::Source& source : copy.sources) {
      if (source.kind == dockerfile::Source::Kind::kUrl) urls_.push_back(source.value);
      if (source.kind == dockerfile::Source::Kind::kPath &&
          copy.from.kind == dockerfile::Origin::Kind::kContext)
        job_.context = inputs.context;
    }
    if (copy.from.kind != dockerfile::Origin::Kind::kContext) source_ = inputs.image_of(copy.from);
    if (source_) job_.source = source_->root.paths();
    job_.copy.from = {};
  }

  // Where the instruction alone decides the result, nothing has to be read or downloaded to find
  // it.
  Result<ImageRef> perform() {
    const bool is_fixed = !job_.context && (urls_.empty() || !job_.copy.checksum.empty());
    if (!is_fixed) return perform_by_content();
    const std::string key = cache_key("copy", files_key(base_), files_key(source_), job_.copy);
    if (ImageRef cached = TRY(session_.recall(key))) return announced(std::move(cached));
    return session_.remember(key, TRY(perform_by_content()));
  }

 private:
  void announce(bool is_cached) {
    if (!std::exchange(is_announced_, true)) inputs_.announce(is_cached);
  }

  ImageRef announced(ImageRef cached) {
    announce(true);
    return cached;
  }

  std::string key_of(const CopyReport& report) const {
    const dockerfile::Copy& copy = job_.copy;
    return cache_key("content", files_key(base_), report.digest, copy.destination, copy.owner,
                     copy.mode, copy.excludes);
  }

  Result<CopyReport> ask(bool writes) {
    job_.writes = writes;
    std::vector<int> descriptors = {archive_.get()};
    for (const Fd& file : downloads_) descriptors.push_back(file.get());
    image::UnpackBudget budget(session_.job().most_bytes, session_.store().directory());
    const auto report_progress = [&]() -> Result<> {
      const auto written = static_cast<uint64_t>(TRY(file_status(archive_.get())).st_size);
      TRY(budget.spend(written - std::min(written, budget.spent())));
      return written > 0 ? session_.observer().on_progress("copying", written, 0) : Result<>();
    };
    return ask_worker<Copied>(AskCopy{job_}, report_progress, descriptors);
  }

  void name_hidden(const CopyReport& report) const {
    if (report.hidden.empty()) return;
    session_.observer().on_notice(
        {"left out, as they are hidden from sandboxes: " + join(report.hidden, ", "),
         "list any that may be in the image under show in the policy's [workspace]"});
  }

  Result<ImageRef> perform_by_content() {
    if (urls_.size() > kMostDownloads)
      return fail_input(concat("an ADD can have at most ", kMostDownloads, " URLs"));
    for (const std::string& url : urls_) {
      announce(false);
      downloads_.push_back(
          TRY(located(download(session_, url, job_.copy.checksum), "cannot download " + url)));
    }
    archive_ = TRY(image::make_archive_file(session_.store()));
    const Result<CopyReport> surveyed = ask(false);
    ImageRef cached = surveyed ? TRY(session_.recall(key_of(*surveyed))) : nullptr;
    announce(cached != nullptr);
    if (!surveyed) return Failure(surveyed.error());
    name_hidden(*surveyed);
    if (cached) return cached;

    const CopyReport written = TRY(ask(true));
    TRY(refuse_secrets_in(archive_.get(), session_.vault()));
    TRY(check(lseek(archive_.get(), 0, SEEK_SET), "cannot read what was copied"));
    return session_.remember(key_of(written), written.entries > 0
                                                  ? TRY(session_.add_layer(base_, archive_.get()))
                                                  : base_);
  }

  const StepInputs& inputs_;
  Session& session_;
  const ImageRef& base_;
  CopyJob job_;
  ImageRef source_;
  Strings urls_;
  std::vector<Fd> downloads_;
  Fd archive_;
  bool is_announced_ = false;
};

}  // namespace

Result<ImageRef> perform_copy(const StepInputs& inputs, const ImageRef& base,
                              const dockerfile::Copy& copy) {
  return CopyStep(inputs, base, copy).perform();
}

}  // namespace redoubt::builder
