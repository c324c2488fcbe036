#pragma once

#include "net/http_message.h"
#include "policy/http_request.h"

// An upload to S3 or Cloud Storage can share or lock what it stores. Each such setting has the name
// of the query parameter by which S3 changes it alone, such as "acl".
namespace redoubt::policy::catalogue {

Strings settings_in_headers(const net::Headers& headers);
// Those of its headers and of its query.
Strings settings_of_upload(const HttpRequest& request);

}  // namespace redoubt::policy::catalogue
