# What `cmake --install` puts where, and the .deb that `cpack` makes of it.
include(GNUInstallDirs)
set(packaging ${CMAKE_SOURCE_DIR}/packaging)
set(share ${CMAKE_INSTALL_DATADIR})

add_custom_command(OUTPUT redoubt.1.gz DEPENDS redoubt
                   COMMAND redoubt --manual > redoubt.1
                   COMMAND gzip --best --no-name --force redoubt.1)
add_custom_command(OUTPUT third-party-licences DEPENDS ${packaging}/notices.sh ${packaging}/libraries.txt
                   COMMAND ${packaging}/notices.sh ${CMAKE_CXX_COMPILER} > third-party-licences)
add_custom_target(installable ALL DEPENDS redoubt.1.gz third-party-licences)

set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
                                                GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
install(TARGETS redoubt)
install(FILES ${CMAKE_BINARY_DIR}/redoubt.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${packaging}/completions/redoubt.bash RENAME redoubt
        DESTINATION ${share}/bash-completion/completions)
# Debian's zsh looks in vendor-completions under /usr, and in site-functions under /usr/local.
install(CODE "set(share ${share})")
install(CODE "set(packaging \"${packaging}\")")
install(CODE [[
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND EXISTS /etc/debian_version)
    set(folder vendor-completions)
  endif()
  cmake_path(ABSOLUTE_PATH share BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  file(INSTALL "${packaging}/completions/redoubt.zsh" RENAME _redoubt TYPE FILE
       DESTINATION "${share}/zsh/${folder}")
]])
install(FILES ${packaging}/completions/redoubt.fish DESTINATION ${share}/fish/vendor_completions.d)
install(FILES ${packaging}/policy.schema.json DESTINATION ${share}/redoubt)
install(FILES ${packaging}/apparmor/redoubt DESTINATION ${share}/redoubt/apparmor)
install(FILES README.md SECURITY.md LICENSE ${packaging}/copyright
              ${CMAKE_BINARY_DIR}/third-party-licences TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE PATTERN node_modules EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "Local build <root@localhost>" CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sandbox for AI agents and the code that they write")
set(CPACK_PACKAGE_DESCRIPTION
    "An agent works on a disposable layer over a project, reaches only the hosts
that are allowed, and has placeholders for keys. What cannot be undone waits
for approval, and a signed journal records every program and request.
There is no daemon and no setuid program.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Without the roots, the gateway could verify no server.
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
# For commits, for pulling images and for a collector, and for paging.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "git, libcurl4 | libcurl3-gnutls, less, uidmap")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS bash-completion)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # For the microVM.
  string(APPEND CPACK_DEBIAN_PACKAGE_SUGGESTS
         ", qemu-system-x86, e2fsprogs, linux-image-amd64 | linux-image-generic")
endif()
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${packaging}/debian/postinst ${packaging}/debian/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
