# muster_embed(<target> <function> <file>...)
# Adds `const EmbeddedFiles& muster::<function>()` to the target, holding the given text files.
function(muster_embed target function)
  set(rows "")
  foreach(path IN LISTS ARGN)
    file(READ "${path}" content)
    get_filename_component(name "${path}" NAME)
    string(APPEND rows "{\"${name}\", R\"embedded(${content})embedded\"sv},\n")
  endforeach()
  set(source "${CMAKE_BINARY_DIR}/generated/${function}.cc")
  file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
#include "base/embedded.h"
namespace muster {
using namespace std::string_view_literals;
const EmbeddedFiles& @function@() {
  static const EmbeddedFiles files = {@rows@};
  return files;
}
}
]])
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE "${source}")
endfunction()
