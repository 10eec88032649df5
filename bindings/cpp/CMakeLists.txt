# Builds libkeyferry with cargo, and installs it with its headers and its CMake and pkg-config files.
cmake_minimum_required(VERSION 3.16)

get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
file(STRINGS "${root}/Cargo.toml" version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(keyferry VERSION ${version} LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(KEYFERRY_PREBUILT "" CACHE PATH "A folder where cargo has built the libraries already, such as target/release")
set(built "${KEYFERRY_PREBUILT}")
if(NOT built)
    find_program(CARGO cargo REQUIRED)
    set(built "${CMAKE_CURRENT_BINARY_DIR}/cargo/release")
    add_custom_target(keyferry_cargo ALL
        COMMAND "${CARGO}" build --release --locked -p keyferry-capi --target-dir "${CMAKE_CURRENT_BINARY_DIR}/cargo"
        WORKING_DIRECTORY "${root}" USES_TERMINAL)
endif()

# Cargo's file names, and the system libraries that Rust's standard library needs in a static link.
set(shared_folder "${CMAKE_INSTALL_LIBDIR}")
set(static "${CMAKE_STATIC_LIBRARY_PREFIX}keyferry${CMAKE_STATIC_LIBRARY_SUFFIX}")
if(WIN32)
    set(shared_folder "${CMAKE_INSTALL_BINDIR}")
    set(shared keyferry.dll)
    set(import "${CMAKE_STATIC_LIBRARY_PREFIX}keyferry.dll${CMAKE_STATIC_LIBRARY_SUFFIX}")
    set(system kernel32 ntdll userenv ws2_32 dbghelp advapi32)
    install(FILES "${built}/${import}" TYPE LIB)
else()
    set(shared "libkeyferry${CMAKE_SHARED_LIBRARY_SUFFIX}")
    set(system pthread m ${CMAKE_DL_LIBS})
endif()
list(JOIN system " -l" system_flags)

configure_package_config_file(keyferry-config.cmake.in keyferry-config.cmake
    INSTALL_DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/keyferry"
    PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR shared_folder)
write_basic_package_version_file(keyferry-config-version.cmake COMPATIBILITY AnyNewerVersion)
file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(keyferry.pc.in keyferry.pc @ONLY)

install(PROGRAMS "${built}/${shared}" DESTINATION "${shared_folder}")
install(FILES "${built}/${static}" TYPE LIB)
install(FILES "${root}/include/keyferry.h" keyferry.hpp TYPE INCLUDE)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/keyferry-config.cmake" "${CMAKE_CURRENT_BINARY_DIR}/keyferry-config-version.cmake"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/keyferry")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/keyferry.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
