#pragma once

#include "store/host.h"
#include "store/sandbox_record.h"
#include "workspace/reports.h"

namespace redoubt::cli {

// Output is rendered while the sandbox is locked, and read afterwards, at the reader's own pace.
using Renderer = std::function<Result<>(const workspace::TextSink&)>;
Result<Fd> render(const Renderer& renderer);
Result<> page(const store::Host& host, const Fd& text, bool wants_pager);

workspace::PatchStyle patch_style(const store::Host& host);

// "a b c and 4 more".
std::string name_a_few(const Strings& paths, size_t most = 5);

void say_report(const store::Host& host, const store::SandboxRecord& record,
                const workspace::ApplyReport& report);
// `sandbox` is empty where that is no longer kept.
void say_undo_report(const workspace::ApplyReport& report, const std::string& sandbox);

}  // namespace redoubt::cli
