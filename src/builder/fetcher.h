#pragma once

#include "builder/step_sandbox.h"
#include "curl/http_client.h"

// A build's own requests, for FROM and ADD. They are made from inside a sandbox, so the gateway
// judges, journals and connects each one exactly as it does a RUN's.
namespace redoubt::builder {

constexpr const char* kFetcherRole = "--build-fetcher";
// Inside that sandbox: makes the one request that is on standard input.
int run_fetcher();

// Pulls the image, and gives it its name.
Result<> pull_through_gateway(const Session& session, const image::ImageReference& name);

// A file with no name. `checksum` may be empty.
Result<Fd> download(const Session& session, const std::string& url, const std::string& checksum);

}  // namespace redoubt::builder
