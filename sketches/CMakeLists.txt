find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(MURMURHASH_INCLUDE_DIR murmurhash.h)
find_library(MURMURHASH_LIBRARY murmurhash)

# xxHash is used inline, so there is nothing of it to link.
add_library(sf_hash_libraries INTERFACE)
target_include_directories(sf_hash_libraries SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(sf_hash_libraries INTERFACE XXH_INLINE_ALL)
if(MURMURHASH_INCLUDE_DIR AND MURMURHASH_LIBRARY)
  target_include_directories(sf_hash_libraries SYSTEM INTERFACE ${MURMURHASH_INCLUDE_DIR})
  target_compile_definitions(sf_hash_libraries INTERFACE SF_WITH_MURMUR3)
  target_link_libraries(sf_hash_libraries INTERFACE ${MURMURHASH_LIBRARY})
else()
  message(STATUS "No libmurmurhash: --hash murmur3, for exchange with Apache DataSketches, will be refused")
endif()

sketchfold_add_layer(sf_sketches SOURCES *.c LIBRARIES sf_hash_libraries m)
