if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)

add_compile_definitions(_GNU_SOURCE)
# A fused multiply-add rounds differently, and every machine must reach the same result.
add_compile_options(-ffp-contract=off -fno-math-errno)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla)
if(SKETCHFOLD_WERROR)
  add_compile_options(-Werror)
endif()
if(SKETCHFOLD_SANITIZE)
  add_compile_options(-fsanitize=${SKETCHFOLD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
  # An empty list ends at NULL + 0, which C2y defines (N3322) and which this check of older clangs cannot let pass.
  add_compile_options(-fno-sanitize=pointer-overflow)
  add_link_options(-fsanitize=${SKETCHFOLD_SANITIZE})
endif()
