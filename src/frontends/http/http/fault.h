#pragma once

#include "base/result.h"

// How the API answers each kind of error.
namespace redoubt::http {

int status_of(const Error& error);
std::string error_json(const Error& error);
std::string_view status_phrase(int status);

}  // namespace redoubt::http
