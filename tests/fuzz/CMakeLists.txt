# Other builds only describe these files, for the linter.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(fuzz-targets OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzz-targets PRIVATE redoubt_options)
if(NOT REDOUBT_FUZZ)
  return()
endif()

# Only what the targets reach, which builds in a fraction of the time that the whole would.
set(reached
    base/*.cc policy/*.cc net/ip_address.cc rootfs/settings_file.cc
    gateway/broker/*.cc gateway/examine/content_*.cc gateway/examine/graphql.cc gateway/examine/json_walk.cc
    gateway/examine/model_call.cc gateway/http/request.cc gateway/ingress/name_server.cc
    gateway/ingress/dns_message.cc net/address_pool.cc
    net/content_decoder.cc net/host_name.cc net/http*.cc net/key_shapes.cc
    ipc/message.cc net/request_target.cc terminal/output_filter.cc terminal/*modes.cc
    terminal/requests.cc terminal/dropped_paths.cc
    image/unpack/manifest.cc image/reference.cc image/pull/challenge.cc image/rooted_path.cc
    image/layer_stack.cc image/owners.cc image/tree_copy.cc image/unpack/image_config.cc
    image/unpack/layer_marks.cc image/unpack/lower_files.cc snapshot/scrubbing.cc
    backend/microvm/guest_reports.cc backend/microvm/wire/*.cc backend/microvm/relay/file_*.cc
    backend/microvm/relay/node_table.cc backend/microvm/relay/relay.cc ipc/channel.cc
    net/loopback.cc ipc/file_stream.cc frontends/mcp/rpc/message.cc
    image/unpack/budget.cc image/unpack/image_lists.cc image/unpack/layer_writer.cc
    gateway/examine/git_request.cc gateway/examine/tool_calls.cc policy/catalogue/*.cc
    gateway/observe/model_apis.cc gateway/observe/reply_*.cc gateway/observe/splitter.cc
    gateway/web/link_scanner.cc gateway/web/reply_links.cc gateway/web/web_url.cc
    gateway/refusal/*.cc gateway/spend/call_estimate.cc
    net/websocket_header.cc journal/traffic/model_records.cc journal/*.cc
    frontends/http/api/contract.cc frontends/http/http/fault.cc frontends/http/http/round_trip.cc
    frontends/http/worker/request_reader.cc
    confine/capabilities.cc confine/id_map.cc confine/owner_access.cc rootfs/image_accounts.cc
    confine/landlock.cc workspace/*.cc workspace/hiding/*.cc workspace/mirror/*.cc
    workspace/worker/baseline.cc workspace/worker/changes.cc workspace/worker/layer.cc
    workspace/worker/apply/host_writer.cc
    workspace/worker/git/*.cc workspace/worker/merge/*.cc workspace/worker/review/*.cc
    dockerfile/*.cc devcontainer/*.cc tools/scan/*.cc tools/scan/*/*.cc)
list(TRANSFORM reached PREPEND ${CMAKE_SOURCE_DIR}/src/)
file(GLOB reached CONFIGURE_DEPENDS ${reached})
list(FILTER reached EXCLUDE REGEX "/workspace/(workspace|worker_.*|store_copy|tree_copier)\\.cc$|/git/(import|signing)")
add_executable(fuzz ${reached})
redoubt_embed(fuzz openapi_file ${CMAKE_SOURCE_DIR}/src/frontends/http/openapi.json)
target_include_directories(fuzz PRIVATE ${CMAKE_BINARY_DIR}/src)
target_compile_options(fuzz-targets PRIVATE -fsanitize=fuzzer-no-link)
# dtl has members that do not compile, and that nothing uses.
set_source_files_properties(${CMAKE_SOURCE_DIR}/src/workspace/line_diff.cc PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "-fdelayed-template-parsing;-Wno-delayed-template-parsing-in-cxx20")
# libstdc++ 12's stable_sort calls a function that it has itself deprecated, and clang says so.
target_compile_options(fuzz PRIVATE -fsanitize=fuzzer-no-link -Wno-deprecated-declarations)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz PRIVATE fuzz-targets redoubt_options lib::crypto lib::sodium lib::idn2
                                   lib::psl lib::z lib::brotlidec lib::zstd lib::yaml-cpp)

redoubt_precompile(fuzz)
redoubt_compile_in_batches()
