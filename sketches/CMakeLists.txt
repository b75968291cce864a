find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(MURMURHASH_INCLUDE_DIR murmurhash.h REQUIRED)
find_library(MURMURHASH_LIBRARY murmurhash REQUIRED)

# xxHash is used inline, so there is nothing of it to link.
add_library(sf_hash_libraries INTERFACE)
target_include_directories(sf_hash_libraries SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR} ${MURMURHASH_INCLUDE_DIR})
target_compile_definitions(sf_hash_libraries INTERFACE XXH_INLINE_ALL)
target_link_libraries(sf_hash_libraries INTERFACE ${MURMURHASH_LIBRARY})

sketchfold_add_layer(sf_sketches SOURCES *.c LIBRARIES sf_hash_libraries m)
