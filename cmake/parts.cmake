# One folder under src/ is one library, made of its .cc files less those whose paths begin with
# what follows EXCEPT.
function(redoubt_part folder)
  cmake_path(GET folder FILENAME name)
  set_property(GLOBAL APPEND PROPERTY REDOUBT_PARTS ${folder})
  cmake_parse_arguments(PART "" NAME "USES;EXCEPT" ${ARGN})
  if(PART_NAME)
    set(name ${PART_NAME})
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cc)
  foreach(left_out ${PART_EXCEPT})
    list(FILTER sources EXCLUDE REGEX "^${left_out}")
  endforeach()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC redoubt_options ${PART_USES})
endfunction()

# Precompiles the standard headers, and those in ARGN, for a target that is not optimized: with the
# optimizer, g++ 12 then warns falsely in them. ccache cannot cache the result, and saves more.
function(redoubt_precompile target)
  if(CMAKE_CXX_COMPILER_LAUNCHER OR NOT REDOUBT_BATCHES)
    return()
  endif()
  set(headers algorithm array deque functional map memory optional ranges set span string
      string_view vector tl/expected.hpp ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers})
endfunction()

# Refuses a part that includes a header of one that was defined after it, so that dependencies point
# one way.
function(redoubt_check_includes)
  get_property(above GLOBAL PROPERTY REDOUBT_PARTS)
  list(POP_FRONT above folder)
  while(above)
    list(JOIN above "|" names)
    file(GLOB_RECURSE files ${folder}/*.cc ${folder}/*.h)
    list(FILTER files EXCLUDE REGEX "/src/(${names})/")  # a part within this one's folder
    foreach(file ${files})
      file(STRINGS ${file} upward REGEX "^#include \"(${names})/")
      if(upward)
        message(SEND_ERROR "${file} depends on a part above its own: ${upward}")
      endif()
    endforeach()
    list(POP_FRONT above folder)
  endwhile()
endfunction()

# Refuses a library that links any of `parsers`, however indirectly. They read hostile bytes, and
# are for confined workers alone.
function(redoubt_refuse_links library parsers)
  set(reached ${library})
  set(unvisited ${library})
  while(unvisited)
    list(POP_FRONT unvisited user)
    get_target_property(used ${user} LINK_LIBRARIES)
    foreach(one ${used})
      if(one IN_LIST parsers)
        message(SEND_ERROR "${library} may not link ${one}, but ${user} does")
      elseif(TARGET ${one} AND NOT one IN_LIST reached)
        list(APPEND reached ${one})
        list(APPEND unvisited ${one})
      endif()
    endforeach()
  endwhile()
endfunction()

# Puts a file's bytes into a library, between the symbols NAME_begin and NAME_end.
function(redoubt_embed target name file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.S)
  file(CONFIGURE OUTPUT ${source} CONTENT [[
  .section .rodata
  .balign 16
  .global ${name}_begin, ${name}_end
${name}_begin:
  .incbin "${file}"
${name}_end:
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file})
  target_sources(${target} PRIVATE ${source})
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:ASM>:-Wa,--noexecstack>)
endfunction()

# Most of a file's compile time goes to the standard headers, so each target of this directory is
# compiled a few files at a time. A batch is from one folder, whose private names must therefore
# differ. Files that define macros stay alone, and those that open a namespace stay with their like.
function(redoubt_compile_in_batches)
  if(NOT REDOUBT_BATCHES)
    return()
  endif()
  get_directory_property(targets BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cc$")
    foreach(source ${sources})
      file(REAL_PATH ${source} path)
      file(STRINGS ${path} openings REGEX "^(using namespace |#define )")
      if(NOT openings MATCHES "#define")
        cmake_path(GET path PARENT_PATH folder)
        cmake_path(GET folder FILENAME folder)
        string(REPLACE "using namespace" "" openings "${openings}")
        string(MAKE_C_IDENTIFIER "${folder}${openings}" kind)
        math(EXPR batch "(0${${target}_${kind}}) / 10")
        math(EXPR ${target}_${kind} "0${${target}_${kind}} + 1")
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${kind}_${batch})
      endif()
    endforeach()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  endforeach()
endfunction()
