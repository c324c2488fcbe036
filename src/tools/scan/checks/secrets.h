#pragma once

#include "tools/scan/checks/findings.h"

// Telling a real secret from a reference, a placeholder or a setting with a similar name.
namespace redoubt::scan {

bool is_secret_name(std::string_view name);
// A value that is filled in from elsewhere, in any of the syntaxes for that.
bool is_reference(std::string_view value);

// Reports a secret that is written out in the value. The name may be empty.
void check_for_secret(std::string_view name, const Word& value, Findings& findings);

// Errs towards yes, for text that is about to be printed.
bool may_contain_a_key(std::string_view text);

}  // namespace redoubt::scan
