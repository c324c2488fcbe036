#include "devcontainer/definition.h"

#include <gtest/gtest.h>

#include "support/error_text.h"

namespace redoubt::devcontainer {
namespace {

Result<Definition> definition_of(std::string content, std::string metadata = {}) {
  return read_definition({.project = "/home/a/app",
                          .file = ".devcontainer/devcontainer.json",
                          .content = std::move(content),
                          .environment = {"PATH=/bin", "GONE=1"},
                          .user = "image",
                          .metadata = std::move(metadata)});
}

TEST(Devcontainer, ItsVariablesAreTheImagesAndNeverTheHosts) {
  const Definition found = definition_of(R"({ // a comment
    "build": {"dockerfile": "Dockerfile", "context": "..", "args": {"A": "${localEnv:HOME:none}"}},
    "containerEnv": {"B": "${containerWorkspaceFolder}", "C": "${localEnv:PATH}${OTHER}"},
    "remoteEnv": {"PATH": "${containerEnv:B}/bin:${containerEnv:PATH}", "GONE": null,},
  })")
                               .value();
  EXPECT_EQ(found.dockerfile, ".devcontainer/Dockerfile");
  EXPECT_EQ(found.context, "");
  EXPECT_EQ(found.arguments.at("A"), "none");
  EXPECT_EQ(found.environment,
            (Strings{"B=/workspaces/app", "C=${OTHER}", "PATH=/workspaces/app/bin:/bin"}));
  EXPECT_EQ(found.not_done.size(), 2U);
}

TEST(Devcontainer, WhatWouldActOnTheHostIsNamedAndInNoScript) {
  const Definition found = definition_of(R"({"image": "a", "initializeCommand": "outside",
    "mounts": ["source=/,target=/host"], "runArgs": ["--privileged"], "privileged": false,
    "features": {"b/c:1": {}}, "workspaceMount": "source=/etc,target=/d", "postStartCommand": "inside"})",
                                         R"([{"capAdd": ["ALL"]}])")
                               .value();
  Strings named;
  for (const std::string& line : found.not_done)
    named.emplace_back(line.substr(0, line.find(": ")));
  EXPECT_EQ(named, (Strings{"workspaceMount", "capAdd", "initializeCommand", "mounts", "runArgs",
                            "features b/c:1"}));
  EXPECT_TRUE(has_text(found.setup_script, "inside") && !has_text(found.setup_script, "outside"));
}

TEST(Devcontainer, AMisspeltCommandIsNamed) {
  EXPECT_EQ(definition_of(R"({"image": "a", "postCreateComand": "b", "overrideCommand": true,
                              "postStartCommand": "c"})")
                ->not_done,
            Strings{"postCreateComand: did you mean postCreateCommand?"});
}

TEST(Devcontainer, TheRemoteUserComesFirstThenTheContainersThenTheImages) {
  const char* label = R"([{"remoteUser": "label"}])";
  EXPECT_EQ(definition_of(R"({"image": "a"})")->user, "image");
  EXPECT_EQ(definition_of(R"({"image": "a", "containerUser": "b"})")->user, "b");
  EXPECT_EQ(definition_of(R"({"image": "a", "containerUser": "b"})", label)->user, "label");
  EXPECT_EQ(definition_of(R"({"image": "a", "remoteUser": "c"})", label)->user, "c");
}

TEST(Devcontainer, ALinkLeadsFromItsWorkspaceToTheProject) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {R"("name": "a")", "/workspaces/app"},
      {R"("workspaceFolder": "/workspaces/${localWorkspaceFolderBasename}/web")",
       "/workspaces/app"},
      {R"("workspaceFolder": "/code")", "/code"},
      {R"("workspaceFolder": "/src/web", "workspaceMount": "source=${localWorkspaceFolder},target=/src")",
       "/src"},
      {R"("workspaceFolder": "${localWorkspaceFolder}")", ""},
      {R"("workspaceFolder": "/tmp/code")", ""},
      {R"("workspaceFolder": "/home")", ""}};
  for (const auto& [settings, link] : kCases)
    EXPECT_EQ(definition_of(concat(R"({"image": "a", )", settings, "}"))->project_link, link)
        << settings;
}

TEST(Devcontainer, AFaultIsNamedWithItsLine) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {R"("dockerComposeFile": "a.yml")", "Compose is not supported"},
      {R"("build": {"dockerfile": "../../Dockerfile"})", "leads out of the project"},
      {R"("dockerFile": "a", "context": "/home/a")", "leads out of the project"},
      {R"("image": ["a"])", "must be a string"},
      {R"("image": "a", "postCreateCommand": 1)", "is not a command"},
      {R"("image": "a", "remoteEnv": {"A=": "b"})", "names and strings"},
      {R"("image" "a")", "not valid JSON"}};
  for (const auto& [settings, cause] : kCases) {
    const std::string said = error_text(definition_of(concat("{\n", settings, "}")));
    EXPECT_TRUE(said.starts_with(".devcontainer/devcontainer.json:2: ") && has_text(said, cause))
        << said;
  }
}

}  // namespace
}  // namespace redoubt::devcontainer
