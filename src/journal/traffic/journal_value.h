#pragma once

#include <string>
#include <string_view>

namespace redoubt::journal {

// Makes JSON that the gateway wrote safe as a field of a record. It is used as it is if it is one
// value, printable, and shallow enough for the journal's reader. Anything else becomes a string,
// and nothing at all becomes null.
std::string as_journal_value(std::string_view json);

}  // namespace redoubt::journal
