find_package(GTest REQUIRED)

# The folders here mirror those of src/.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(unit-tests ${sources})
target_include_directories(unit-tests PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(unit-tests PRIVATE -O0 -U_FORTIFY_SOURCE)
target_link_libraries(unit-tests PRIVATE cli relay syscall_rules GTest::gtest)

# Scan's samples are compiled in, so that the tests run from any directory.
file(GLOB samples CONFIGURE_DEPENDS tools/scan/samples/open/*)
foreach(open ${samples})
  cmake_path(GET open FILENAME name)
  set(hardened ${CMAKE_CURRENT_SOURCE_DIR}/tools/scan/samples/hardened/${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${open} ${hardened})
  file(READ ${open} open_text)
  file(READ ${hardened} hardened_text)
  string(APPEND sample_table
         "{\"${name}\", R\"sample(${open_text})sample\", R\"sample(${hardened_text})sample\"},\n")
endforeach()
file(CONFIGURE OUTPUT scan_samples.inc CONTENT "@sample_table@" @ONLY)

include(GoogleTest)
gtest_discover_tests(unit-tests DISCOVERY_MODE PRE_TEST)

redoubt_precompile(unit-tests gtest/gtest.h)
redoubt_compile_in_batches()
