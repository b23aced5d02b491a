add_library(parhelion INTERFACE)
target_include_directories(parhelion INTERFACE ${PROJECT_SOURCE_DIR}/include)
