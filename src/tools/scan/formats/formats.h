#pragma once

#include "tools/scan/container.h"
#include "tools/scan/syntax/document.h"
#include "tools/scan/syntax/shell.h"

// One reader for each format. They only translate: what is dangerous is for checks/ to say.
namespace redoubt::scan {

// What has been read of one file.
struct Reading {
  std::vector<Container> containers;
  std::optional<Fault> fault;
  Variables variables;

  // The reference is valid until the next call.
  Container& add(std::string kind, std::string name, size_t line);
};

// Each of these says whether the document is of its format.
bool read_compose(const JsonValue& root, bool is_named_so, Reading& reading);
bool read_inspection(const JsonValue& root, Reading& reading);
bool read_kubernetes(const JsonValue& root, Reading& reading);
bool read_devcontainer(const JsonValue& written, bool is_named_so, Reading& reading);
bool read_mcp_settings(const JsonValue& root, bool is_named_so, Reading& reading);
// The scripts within a CI pipeline or a task file.
bool read_pipeline(const JsonValue& root, Reading& reading);

void read_policy(const std::string& text, const JsonValue& root, Reading& reading);
void read_dockerfile(std::string_view text, Reading& reading);

enum class Dialect : uint8_t { kShell, kMake, kWindows, kUnit, kMarkdown };
void read_script(std::string_view text, Dialect dialect, Reading& reading);

}  // namespace redoubt::scan
