cmake_minimum_required(VERSION 3.25)
project(muster VERSION 0.1.0 LANGUAGES CXX)

option(MUSTER_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# Tables name only the fields that they need, so missing initialisers are the rule.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 reports these inside libstdc++'s string and variant, wrongly.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(MUSTER_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
foreach(library IN ITEMS inih libcrypto libcurl libpq pugixml re2 sqlite3 yaml-0.1)
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
endforeach()

include(cmake/Embed.cmake)
include(cmake/Layer.cmake)

muster_layer(base LIBRARIES Boost::json PkgConfig::libcrypto PkgConfig::re2)
muster_layer(basket USES base LIBRARIES PkgConfig::yaml-0.1)
