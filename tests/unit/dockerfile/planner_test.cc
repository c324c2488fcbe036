#include "dockerfile/planner.h"

#include <gtest/gtest.h>

#include "support/error_text.h"

namespace redoubt::dockerfile {
namespace {

PlanRequest request_for(std::string text) {
  const image::ImageConfig base{
      .environment = {"PATH=/bin", "PORT=80"}, .working_directory = "/base", .command = {"sh"}};
  return {.file = "Dockerfile",
          .content = std::move(text),
          .platform = {"linux", "amd64"},
          .images = {{"base", base}, {"parent", {.on_build = {"RUN a", "ENV B=c"}}}}};
}

Plan planned(const PlanRequest& request) {
  const Result<Plan> plan = plan_build(request);
  EXPECT_EQ(error_text(plan), "");
  return plan.value_or(Plan{.stages = {{.steps = {Step()}}}});
}

Stage stage_of(const std::string& instructions) {
  return planned(request_for("FROM base\n" + instructions)).stages.back();
}

TEST(DockerfilePlan, ArgumentsHaveTheScopesOfDocker) {
  PlanRequest request = request_for(R"(ARG IMAGE=base GLOBAL=g HIDDEN=h
FROM --platform=$BUILDPLATFORM ${IMAGE} AS first
ARG GLOBAL GIVEN=default UNSET TARGETARCH
ARG DERIVED=$GIVEN-$HIDDEN
ENV PORT=81 OLD=$PORT
FROM first
RUN env
)");
  request.arguments = {{"GIVEN", "given"}, {"TYPO", "1"}};
  const Plan plan = planned(request);
  EXPECT_EQ(plan.stages.back().steps.back().run.value().variables,
            (Strings{"DERIVED=given-", "GIVEN=given", "GLOBAL=g", "OLD=80", "PATH=/bin", "PORT=81",
                     "TARGETARCH=amd64"}));
  EXPECT_EQ(plan.stages.back().config.environment, (Strings{"PATH=/bin", "PORT=81", "OLD=80"}));
  EXPECT_EQ(plan.unused_arguments, Strings{"TYPO"});
}

TEST(DockerfilePlan, OnlyTheStagesThatTheTargetNeedsArePlanned) {
  PlanRequest request = request_for(R"(FROM base AS Tools
FROM unknown AS unused
RUN --mount=type=ssh a
FROM scratch AS small
COPY --from=0 a b
COPY --from=tools a b
FROM other
COPY --from=third a b
)");
  const Plan incomplete = planned(request);
  ASSERT_EQ(incomplete.unknown_images.size(), 2U);
  EXPECT_EQ(concat(incomplete.unknown_images[1].name, incomplete.unknown_images[1].line), "third8");
  request.target = "SMALL";
  const Plan plan = planned(request);
  ASSERT_EQ(plan.stages.size(), 2U);
  EXPECT_EQ(plan.stages[1].base.kind, Origin::Kind::kScratch);
  EXPECT_EQ(plan.stages[1].steps[1].copy.value().from.kind, Origin::Kind::kStage);
  request.target = "none";
  EXPECT_PRED2(has_text, error_text(plan_build(request)), "choose from tools, unused, small");
}

TEST(DockerfilePlan, SettingsReachTheConfiguration) {
  const image::ImageConfig config = stage_of(R"(ENV OLD a "b"  c
LABEL "a b"=$PORT c="d\"e"
WORKDIR ../x
WORKDIR "y z"
USER ${NONE:-dev}:50
SHELL ["bash", "-ec"]
ENTRYPOINT run $it
EXPOSE $PORT 53/UDP 1:7-8
VOLUME ["/$PORT"]
VOLUME /a /b
STOPSIGNAL SIGINT
HEALTHCHECK --interval=1m30s --retries=2 CMD a || b
MAINTAINER A <a@b.test>
ONBUILD RUN c
)")
                                        .config;
  EXPECT_EQ(config.environment.back(), "OLD=a b  c");
  EXPECT_EQ(config.labels, (std::map<std::string, std::string>{{"a b", "80"}, {"c", "d\"e"}}));
  EXPECT_EQ(config.working_directory, "/x/y z");
  EXPECT_EQ(config.user, "dev:50");
  EXPECT_EQ(config.entry_point, (Strings{"bash", "-ec", "run $it"}));
  EXPECT_EQ(config.command, Strings());
  EXPECT_EQ(config.exposed_ports, (Strings{"53/udp", "7/tcp", "8/tcp", "80/tcp"}));
  EXPECT_EQ(config.volumes, (Strings{"/80", "/a", "/b"}));
  EXPECT_EQ(config.stop_signal, "SIGINT");
  EXPECT_EQ(config.health_check,
            R"({"Test":["CMD-SHELL","a || b"],"Interval":90000000000,"Retries":2})");
  EXPECT_EQ(config.author, "A <a@b.test>");
  EXPECT_EQ(config.on_build, Strings{"RUN c"});
  EXPECT_EQ(stage_of("CMD [\"a\"]\nENTRYPOINT []").config.command, Strings{"a"});
}

TEST(DockerfilePlan, TheTriggersOfABaseRunOnce) {
  const Stage stage = planned(request_for("FROM parent\nRUN $B")).stages.back();
  ASSERT_EQ(stage.steps.size(), 3U);
  EXPECT_EQ(stage.steps[0].text, "RUN a");
  EXPECT_TRUE(contains(stage.config.environment, "B=c") && stage.config.on_build.empty());
}

TEST(DockerfilePlan, ARunHasEachForm) {
  const std::pair<const char*, Strings> cases[] = {
      {"RUN a $B", {"/bin/sh", "-c", "a $B"}},
      {R"(RUN ["a", "$B\n"])", {"a", "$B\n"}},
      {"RUN ['a']", {"/bin/sh", "-c", "['a']"}},
      {"RUN <<-E\n\ta $B\n\tE", {"/bin/sh", "-c", "a $B\n"}},
      {"RUN a <<A && b <<'B'\n1\nA\n2\nB", {"/bin/sh", "-c", "a <<A && b <<'B'\n1\nA\n2\nB"}},
      {"RUN <<E\n#!/bin/awk -f\nE", {"/bin/sh", "-c", "/dev/shm/heredoc"}}};
  for (const auto& [text, command] : cases)
    EXPECT_EQ(stage_of(text).steps.back().run.value().command, command) << text;

  const dockerfile::Run run = stage_of(
                                  "RUN --network=none --mount=dst=.,src=../a,rw "
                                  "--mount=type=cache,target=/$PORT,uid=7,mode=0700 a")
                                  .steps.back()
                                  .run.value();
  EXPECT_FALSE(run.has_network);
  EXPECT_EQ(concat(run.mounts[0].source, run.mounts[0].target, run.mounts[0].is_writable),
            "/a/base1");
  EXPECT_EQ(concat(run.mounts[1].source, " ", run.mounts[1].uid, " ", run.mounts[1].mode),
            "/80 7 448");
}

TEST(DockerfilePlan, NoSourceLiesOutsideItsOrigin) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"COPY ../../a /etc/../b .", "/a() /b() /base/"},
      {R"(COPY ["a b", "$PORT", "c/"])", "/a b() /80() /base/c/"},
      {"COPY --parents x/./y/*.z /d", "/x/y/*.z(/x) /d/"},
      {"COPY <<../E <<'F' /\n$PORT\n../E\n$PORT\nF", "80\n(E) $PORT\n(F) /"},
      {"ADD https://a.test/b/c.tgz?d/e#f http://a.test/.. g",
       "https://a.test/b/c.tgz?d/e(c.tgz) http://a.test/..(__unnamed__) /base/g"}};
  for (const auto& [text, expected] : kCases) {
    const Copy copy = stage_of(text).steps.back().copy.value();
    std::string found;
    for (const Source& source : copy.sources) found += concat(source.value, "(", source.name, ") ");
    EXPECT_EQ(found + copy.destination, expected);
  }
}

TEST(DockerfilePlan, WhatIsNotSupportedIsRefusedWithItsLineBeforeAnyImageIsNeeded) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"RUN --mount=type=secret,id=a cat $A",
       "type=secret is not supported\n  fix: give the build --secret"},
      {"RUN --mount=type=cache,target=/a,from=b c", "from is not supported"},
      {"RUN --mount=target=/proc/a b", "nothing can be mounted"},
      {"RUN --mount=type=tmpfs b", "needs a target"},
      {"RUN --network=host a", "--network=host is not supported"},
      {"RUN --security=insecure a", "is not supported"},
      {"RUN --device=a b", "RUN --device is not supported"},
      {"RUN", "needs arguments"},
      {"ADD git@a.test:b.git /", "git repository"},
      {"ADD --checksum=md5:1 http://a.test /", "not a SHA-256"},
      {"COPY http://a.test /", "use ADD"},
      {"COPY a", "a source and a destination"},
      {"COPY --chmod=999 a b", "not a mode"},
      {"COPY --from b c d", "needs a value"},
      {"COPY --from=0 a b", "does not come before"},
      {"ENV A", "no value"},
      {"ENV A=b c", "no value"},
      {"EXPOSE http", "not a port"},
      {"SHELL bash -c", "JSON form"},
      {"HEALTHCHECK a", "NONE"},
      {"ONBUILD FROM a", "cannot have FROM"},
      {"FROM --platform=linux/s390x base", "this machine is linux/amd64"},
      {"FROM $NONE", "is empty"},
      {"FROM a b", "FROM takes"},
      {"INCLUDE a", "not an instruction"}};
  for (const auto& [text, cause] : kCases) {
    const std::string said = error_text(plan_build(request_for(concat("FROM unknown\n\n", text))));
    EXPECT_TRUE(said.starts_with("Dockerfile:3: ") && has_text(said, cause)) << text << "\n"
                                                                             << said;
  }
  for (const char* text : {"# syntax=other/frontend\nFROM a", "ENV A=b\nFROM a"})
    EXPECT_TRUE(error_text(plan_build(request_for(text))).starts_with("Dockerfile:1: ")) << text;
  EXPECT_TRUE(
      plan_build(request_for("# syntax=docker.io/docker/dockerfile:1.7\nFROM a\nENV A=${B:?}")));
}

TEST(DockerfilePlan, VariablesCannotExplode) {
  std::string text = "FROM base\nARG a=x\n";
  for (int i = 0; i < 40; ++i) text += "ARG a=$a$a\n";
  EXPECT_PRED2(has_text, error_text(plan_build(request_for(text))), "expand to more than");
}

}  // namespace
}  // namespace redoubt::dockerfile
