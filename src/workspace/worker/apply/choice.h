#pragma once

#include "workspace/worker/apply/apply.h"
#include "workspace/worker/git/import.h"

namespace redoubt::workspace {

struct ChosenFile {
  const Change* change = nullptr;
  Version content;  // the result, or what the user has chosen in its place
  bool has_markers = false;
};

struct ChosenImport {
  const Repository* repository = nullptr;
  ImportPlan plan;
};

// What one apply is going to do. Parents come before their children, and submodules first.
struct Choice {
  std::vector<ChosenFile> files;
  std::vector<ChosenImport> imports;
  PathSet staying;  // the names of the changes that are not applied
};

// What the user has trusted, and a list of what they have not.
class Trust {
 public:
  Trust(const ApplyRequest& request, const LayerList& layers, ApplyReport& report)
      : request_(request), layers_(layers), report_(report) {}

  bool covers(const std::string& name) const;
  // False where it is listed already.
  bool ask_for(const std::string& name);
  // Whether a change may be applied as far as trust goes. If not, that is reported.
  bool admits(const Change& change);

 private:
  bool is_hidden(const std::string& name) const;

  const ApplyRequest& request_;
  const LayerList& layers_;
  ApplyReport& report_;
  PathSet asked_;
};

// Reports what is not going to be applied, and why. It changes no file and no ref.
Result<Choice> choose(const Review& review, const ApplyRequest& request,
                      const ApplyContext& context, ApplyReport& report);

void report_conflict(const Change& change, std::string reason, ApplyReport& report);

}  // namespace redoubt::workspace
