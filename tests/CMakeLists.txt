find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS support/*.cc simulation/*.cc unit/*.cc)
add_executable(unit_tests ${sources})
target_include_directories(unit_tests PRIVATE .)
target_link_libraries(unit_tests PRIVATE cli fmt::fmt GTest::gtest_main GTest::gmock rapidcheck)
target_compile_definitions(unit_tests PRIVATE PROJECT_ROOT="${PROJECT_SOURCE_DIR}")
# Test bodies take far longer to optimise than to run.
target_compile_options(unit_tests PRIVATE -O0)
target_precompile_headers(unit_tests PRIVATE <gmock/gmock.h> <gtest/gtest.h> <fmt/core.h> <filesystem> <random>)

add_executable(aws_call probe/aws_call.cc)
target_link_libraries(aws_call PRIVATE aws)
