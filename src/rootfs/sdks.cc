#include "rootfs/sdks.h"

#include "base/directory.h"
#include "base/path.h"

namespace redoubt::rootfs {
namespace {

// ~/.dotnet also has the keys of development certificates, in corefx, and telemetry.
constexpr std::string_view kDotnetParts[] = {
    "dotnet", "dnx",       "host",          "shared",         "sdk",     "sdk-manifests",
    "packs",  "templates", "library-packs", "template-packs", "metadata"};
constexpr std::string_view kAndroidSdkParts[] = {
    "platforms",  "platform-tools", "build-tools", "cmdline-tools", "tools", "ndk",
    "ndk-bundle", "cmake",          "licenses",    "sources",       "extras"};
constexpr std::string_view kAndroidNdkParts[] = {
    "toolchains", "build", "meta", "prebuilt", "sources", "source.properties", "ndk-build"};

constexpr std::string_view kSdkRootVariables[] = {
    "DOTNET_ROOT", "DOTNET_ROOT_X64", "DOTNET_ROOT_ARM64",
    // Android.
    "ANDROID_HOME", "ANDROID_SDK_ROOT", "ANDROID_NDK", "ANDROID_NDK_HOME", "ANDROID_NDK_ROOT",
    // The JVM's.
    "JAVA_HOME", "JDK_HOME", "GRAALVM_HOME", "MAVEN_HOME", "M2_HOME", "GRADLE_HOME", "ANT_HOME",
    "GROOVY_HOME", "KOTLIN_HOME", "SCALA_HOME",
    // Compilers.
    "GOROOT", "CUDA_HOME", "CUDA_PATH", "ROCM_PATH", "VULKAN_SDK", "WASI_SDK_PATH"};

}  // namespace

std::span<const std::string_view> sdk_parts(const std::string& root) {
  if (is_directory(root + "/host/fxr") && is_regular_file(root + "/dotnet")) return kDotnetParts;
  if (is_regular_file(root + "/licenses/android-sdk-license") ||
      is_regular_file(root + "/platform-tools/source.properties")) {
    return kAndroidSdkParts;
  }
  if (is_regular_file(root + "/ndk-build") && is_directory(root + "/toolchains"))
    return kAndroidNdkParts;
  return {};
}

bool names_an_sdk_root(std::string_view variable) {
  // GitHub's runners name each JDK, as in JAVA_HOME_21_X64, and Gradle looks for them so.
  return contains(kSdkRootVariables, variable) || variable.starts_with("JAVA_HOME_");
}

Strings dotnet_tool_packages(const std::string& directory) {
  Strings packages;
  if (base_name(directory) != "tools") return packages;
  const std::string store = directory + "/.store";
  const auto entries = Directory::open(store).and_then(&Directory::entries);
  for (const DirectoryEntry& entry : entries.value_or(std::vector<DirectoryEntry>())) {
    if (!entry.name.starts_with('.')) packages.push_back(join_path(store, entry.name));
  }
  return packages;
}

}  // namespace redoubt::rootfs
