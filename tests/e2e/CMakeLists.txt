# The program with only its gateway and supervisor under the sanitizers, which is much quicker to
# build than the whole. It shows the coroutines that g++ 12 miscompiles.
# Folders go whole, since a library's batch of files is linked whole or not at all.
option(REDOUBT_SANITIZE_MORE "redoubt-sanitized covers the server and the workspace worker too" OFF)
set(folders gateway supervisor approvals journal)
if(REDOUBT_SANITIZE_MORE)
  list(APPEND folders client terminal frontends/http workspace/worker)
endif()
list(TRANSFORM folders REPLACE ".+" "${CMAKE_SOURCE_DIR}/src/\\0/*.cc")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folders})
add_executable(redoubt-sanitized EXCLUDE_FROM_ALL ${sources} $<TARGET_OBJECTS:redoubt>)
set_target_properties(redoubt-sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(redoubt-sanitized PRIVATE -O0 -g1 -U_FORTIFY_SOURCE ${REDOUBT_SANITIZERS}
                                                 -Wno-mismatched-new-delete -Wno-subobject-linkage)
target_include_directories(redoubt-sanitized PRIVATE ${CMAKE_BINARY_DIR}/src)
target_link_options(redoubt-sanitized PRIVATE ${REDOUBT_SANITIZERS} -static-libasan -static-libubsan)
target_link_libraries(redoubt-sanitized PRIVATE cli)

add_executable(judge-requests catalogue/judge_requests.cc)
target_link_libraries(judge-requests PRIVATE gateway)

redoubt_precompile(redoubt-sanitized)
redoubt_compile_in_batches()
