# From the bottom up: each part uses only those above it in this file.

redoubt_part(base USES lib::crypto lib::sodium lib::unistring)

redoubt_part(net USES base lib::ssl lib::idn2 lib::z lib::brotlidec lib::zstd)
redoubt_part(ipc USES net)

file(GLOB rules CONFIGURE_DEPENDS confine/rules/*_syscalls.cc)
add_library(syscall_rules STATIC ${rules} confine/rules/filter_compiler.cc)
target_link_libraries(syscall_rules PUBLIC base ${REDOUBT_LIB_seccomp})
add_executable(compile-filters confine/rules/main.cc)
target_link_libraries(compile-filters PRIVATE syscall_rules)
set_target_properties(compile-filters PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

redoubt_part(confine USES ipc EXCEPT confine/rules/)
foreach(filter sandbox pinned_sandbox stream gateway publisher git unpack pack workspace)
  string(APPEND filter _filter)
  list(APPEND filters ${CMAKE_CURRENT_BINARY_DIR}/${filter}.bpf)
  redoubt_embed(confine ${filter} ${CMAKE_CURRENT_BINARY_DIR}/${filter}.bpf)
endforeach()
add_custom_command(OUTPUT ${filters} DEPENDS compile-filters
                   COMMAND compile-filters ${CMAKE_SYSTEM_PROCESSOR} ${CMAKE_CURRENT_BINARY_DIR})

redoubt_part(terminal USES base)

redoubt_part(policy USES ipc lib::psl)
file(GLOB profiles CONFIGURE_DEPENDS policy/profiles/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${profiles})
foreach(profile ${profiles})
  get_filename_component(name ${profile} NAME_WE)
  file(READ ${profile} text)
  string(APPEND profile_table "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT policy/profiles.inc CONTENT "@profile_table@" @ONLY)
target_include_directories(policy PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

redoubt_part(journal USES policy)
redoubt_part(secrets USES policy)
redoubt_part(approvals USES policy)

# A static program, with its own copies of the few files that it shares.
file(GLOB init_sources CONFIGURE_DEPENDS backend/init/*.cc)
add_executable(redoubt-init ${init_sources} base/directory.cc base/fd.cc base/file.cc base/path.cc
               base/process.cc base/result.cc base/text.cc confine/capabilities.cc
               ipc/channel.cc ipc/file_stream.cc ipc/message.cc)
target_include_directories(redoubt-init PRIVATE .)
target_compile_options(redoubt-init PRIVATE -fno-exceptions)
target_link_options(redoubt-init PRIVATE -static-pie -s)
set_target_properties(redoubt-init PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                                              EXPORT_COMPILE_COMMANDS ON)

redoubt_part(backend USES confine policy EXCEPT backend/microvm/ backend/init/)
redoubt_embed(backend init_program ${CMAKE_CURRENT_BINARY_DIR}/redoubt-init)
add_dependencies(backend redoubt-init)
include(${CMAKE_SOURCE_DIR}/cmake/microvm.cmake)

redoubt_part(workspace USES confine EXCEPT workspace/worker/)
redoubt_part(image USES confine EXCEPT image/pull/ image/unpack/)

redoubt_part(control USES backend terminal)
redoubt_part(store USES control image journal secrets workspace lib::sqlite3)
redoubt_part(supervisor USES approvals store)
redoubt_part(rootfs USES store)
redoubt_embed(rootfs certifi_hook ${CMAKE_CURRENT_SOURCE_DIR}/rootfs/certifi_hook.py)
redoubt_part(profiles USES rootfs)
redoubt_part(lifecycle USES approvals profiles)
redoubt_part(launch USES lifecycle microvm supervisor)
redoubt_part(client USES launch)

redoubt_part(gateway USES confine policy lib::nghttp2)
# Where it inlines only one of the two, g++ takes a coroutine's new and delete for a mismatch.
# And in a batch, it takes each source file for a header.
target_compile_options(gateway PRIVATE -Wno-mismatched-new-delete
                                       $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
redoubt_part(workspace/worker NAME workspace_worker USES workspace lib::z)
redoubt_part(curl USES net)
redoubt_part(exporter USES confine curl journal)
redoubt_part(image/unpack USES image lib::archive lib::z lib::zstd)
redoubt_part(image/pull USES curl unpack)
redoubt_part(snapshot USES lifecycle unpack)
redoubt_part(dockerfile USES image)
redoubt_part(devcontainer USES base)
redoubt_part(builder USES client devcontainer dockerfile pull snapshot)

redoubt_part(tools/selftest USES client)
redoubt_part(tools/scan USES devcontainer dockerfile policy workspace lib::yaml-cpp)
# Its time goes in the parsers, so the rest may as well be small and quick to compile.
target_compile_options(scan PRIVATE $<$<CONFIG:Release>:-Os>)

redoubt_part(frontends/mcp USES client)
redoubt_embed(mcp mcp_tools ${CMAKE_CURRENT_SOURCE_DIR}/frontends/mcp/serve/tools.json)

redoubt_part(frontends/http USES client)
redoubt_embed(http openapi_file ${CMAKE_CURRENT_SOURCE_DIR}/frontends/http/openapi.json)
file(GLOB console_files CONFIGURE_DEPENDS frontends/http/console/*)
foreach(file ${console_files})
  get_filename_component(name ${file} NAME)
  string(MAKE_C_IDENTIFIER console_file_${name} symbol)
  redoubt_embed(http ${symbol} ${file})
  string(APPEND console_symbols "EMBEDDED_FILE(${symbol})\n")
  string(APPEND console_table "{\"/${name}\", ${symbol}()},\n")
endforeach()
file(CONFIGURE OUTPUT frontends/http/console_files.inc @ONLY CONTENT [[@console_symbols@
static std::vector<std::pair<std::string_view, std::string_view>> console_table() {
  return {@console_table@};
}
]])
target_include_directories(http PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

redoubt_part(frontends/cli USES builder exporter gateway http mcp pull scan selftest snapshot
             workspace_worker EXCEPT frontends/cli/main.cc)
redoubt_embed(cli policy_schema ${CMAKE_SOURCE_DIR}/packaging/policy.schema.json)
redoubt_embed(cli manual_template ${CMAKE_SOURCE_DIR}/packaging/redoubt.1.in)
redoubt_embed(cli apparmor_profile ${CMAKE_SOURCE_DIR}/packaging/apparmor/redoubt)
add_executable(redoubt frontends/cli/main.cc)
target_link_libraries(redoubt PRIVATE cli)

redoubt_check_includes()
set(parsers gateway workspace_worker unpack pull snapshot curl http mcp scan dockerfile devcontainer)
foreach(library supervisor launch client)
  redoubt_refuse_links(${library} "${parsers}")
endforeach()
foreach(library http mcp)
  redoubt_refuse_links(${library} "gateway;workspace_worker;unpack")
endforeach()
redoubt_compile_in_batches()
