# Helpers for text and arguments that are no part of the API. The library and each program link their own copy.
add_library(isokern_common STATIC text.cpp)
set_target_properties(isokern_common PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_compile_features(isokern_common PRIVATE cxx_std_20)
target_include_directories(isokern_common PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(isokern_common PUBLIC fmt::fmt)
