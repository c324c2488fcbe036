#include "builder/stages.h"

#include "base/clock.h"
#include "builder/ask_worker.h"
#include "builder/fetcher.h"
#include "builder/grants.h"
#include "builder/steps.h"
#include "image/unpack/extend.h"
#include "policy/ceiling.h"

namespace redoubt::builder {
namespace {

using dockerfile::Origin;

constexpr size_t kLongestHistoryText = 4 * kKiB;

class StageBuilder {
 public:
  StageBuilder(Session& session, const BuildFiles& files) : session_(session), files_(files) {}

  Result<ImageRef> build(dockerfile::PlanRequest request) {
    const dockerfile::Plan plan = TRY(make_plan(std::move(request)));
    TRY(check_plan(plan));
    for (const dockerfile::Stage& stage : plan.stages) step_count_ += 1 + stage.steps.size();
    for (const dockerfile::Stage& stage : plan.stages) built_.push_back(TRY(build_stage(stage)));
    image::ImageConfig config = plan.stages.back().config;
    config.history = built_.back().history;
    return configure_image(session_, built_.back().files, config, "redoubt image build");
  }

 private:
  struct Built {
    ImageRef files;
    std::vector<image::HistoryStep> history;
  };

  std::string place(size_t line) const { return concat(files_.dockerfile, ":", line); }

  // An image's ONBUILD can name further images.
  Result<dockerfile::Plan> make_plan(dockerfile::PlanRequest request) {
    while (request.images.size() <= dockerfile::kMaxStages) {
      dockerfile::Plan plan = TRY(ask_worker<Planned>(AskPlan{request}, keep_waiting));
      if (plan.unknown_images.empty()) return plan;
      for (const auto& [name, line] : plan.unknown_images)
        TRY(located(image::ImageReference::parse(name), place(line)));
      for (const auto& [name, line] : plan.unknown_images) {
        if (images_.contains(name)) return fail("the build worker asks for an image twice");
        const ImageRef found = TRY(located(obtain_image(session_, name), place(line)));
        request.images[name] = TRY(image::config_of(*found));
        images_[name] = {found, std::exchange(request.images[name].history, {})};
      }
    }
    return fail_input(concat(files_.dockerfile, " needs over ", dockerfile::kMaxStages, " images"));
  }

  // Whatever would stop the build later, and can be known now.
  Result<> check_plan(const dockerfile::Plan& plan) const {
    if (plan.stages.empty()) return fail("the build worker gave no stages");
    for (const dockerfile::Stage& stage : plan.stages) {
      for (const dockerfile::Step& step : stage.steps) {
        if (!step.run) continue;
        TRY(located(policy::check_root_allowed(session_.policy()), place(step.line)));
      }
    }
    if (!plan.unused_arguments.empty()) {
      session_.observer().on_notice(
          {concat(files_.dockerfile, " has no ARG for ", join(plan.unused_arguments, ", "))});
    }
    const CopyJob nothing{.copy = {.destination = "/"}, .context = files_.context};
    return ask_worker<Copied>(AskCopy{nothing}, keep_waiting, {-1}).map([](const auto&) {});
  }

  // The plan is a worker's word, so an origin that it has made up is the empty image.
  Built origin(const Origin& from) const {
    if (from.kind == Origin::Kind::kStage && from.stage < built_.size()) return built_[from.stage];
    if (from.kind == Origin::Kind::kImage && images_.contains(from.image))
      return images_.at(from.image);
    return {};
  }

  void announce(std::string_view text, bool is_cached) {
    session_.observer().on_step({++step_number_, step_count_, text, is_cached});
  }

  Result<ImageRef> perform(const dockerfile::Step& step, const ImageRef& base) {
    const StepInputs inputs{session_, files_.context,
                            [this](const Origin& from) { return origin(from).files; },
                            [&](bool is_cached) { announce(step.text, is_cached); }};
    if (step.run) return perform_run(inputs, base, *step.run);
    if (step.copy) return perform_copy(inputs, base, *step.copy);
    announce(step.text, false);
    return base;
  }

  Result<Built> build_stage(const dockerfile::Stage& stage) {
    announce(stage.text, false);
    Built built = origin(stage.base);
    for (const dockerfile::Step& step : stage.steps) {
      const ImageRef next = TRY(located(perform(step, built.files), place(step.line)));
      built.history.push_back({.created = next ? format_time(next->record.added_ns) : "",
                               .created_by = step.text.substr(0, kLongestHistoryText),
                               .is_empty = files_key(next) == files_key(built.files)});
      built.files = next;
    }
    return built;
  }

  Session& session_;
  const BuildFiles& files_;
  std::map<std::string, Built> images_;
  std::vector<Built> built_;
  size_t step_number_ = 0;
  size_t step_count_ = 0;
};

}  // namespace

Result<ImageRef> obtain_image(Session& session, const std::string& name) {
  auto found = session.store().find(name);
  if (!found && found.error().is_not_found()) {
    const image::ImageReference reference = TRY(image::ImageReference::parse(name));
    session.observer().on_notice({"pulling " + reference.str()});
    TRY(located(pull_through_gateway(session, reference), "cannot pull " + name));
    found = session.store().find(reference.str());
  }
  image::Image image = TRY(std::move(found));
  if (image.record.uses_host_system)
    return fail_input(name + " is a snapshot over the host's system", "build on an image");
  TRY(image::require_owners(image, name));
  TRY(check_image_use(session.store(), session.options(), session.project(), image, name));
  return std::make_shared<const image::Image>(std::move(image));
}

Result<ImageRef> build_stages(Session& session, const BuildFiles& files,
                              const dockerfile::Variables& arguments, const std::string& target) {
  return StageBuilder(session, files)
      .build({.file = files.dockerfile,
              .content = files.content,
              .arguments = arguments,
              .target = target,
              .platform = image::Platform::native()});
}

Result<ImageRef> configure_image(Session& session, const ImageRef& files,
                                 const image::ImageConfig& config, const std::string& created_by) {
  ipc::FieldWriter fields;
  fields(config);
  for (const secrets::Secret& secret : session.vault().secrets()) {
    for (const std::string& value : secret.values) {
      if (!has_text(fields.bytes(), value)) continue;
      return fail(
          ErrorKind::kDenied,
          "the image's settings would have the value of the secret " + secret.grant.variable,
          concat("take it out: each RUN has a placeholder in $", secret.grant.variable));
    }
  }
  const std::string key = cache_key("config", files_key(files), config);
  if (ImageRef cached = TRY(session.recall(key))) return cached;
  const image::Extension extension{.base = files.get(), .config = config, .created_by = created_by};
  return session.remember(key, std::make_shared<const image::Image>(
                                   TRY(image::extend_image(session.job(), extension))));
}

}  // namespace redoubt::builder
