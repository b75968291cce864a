#include "job/cache/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <xxhash.h>

enum { SECOND = 1000000000, HOUR_IN_SECONDS = 3600 };

sf_status sf_cache_key_of(sf_cache_key base, sf_buffer *facts, sf_cache_key *key, sf_error *error) {
    sf_put_bytes(facts, &base, sizeof base);
    const sf_status status = sf_buffer_status(facts, error);
    const XXH128_hash_t hash = XXH3_128bits(sf_buffer_text(facts).bytes, facts->length);
    *key = (sf_cache_key){hash.low64, hash.high64};
    sf_buffer_free(facts);
    return status;
}

sf_cache_path sf_cache_path_of(const char *folder, sf_cache_key key, const char *extension) {
    sf_cache_path path;
    snprintf(path.text, sizeof path.text, "%s/%016" PRIx64 "%016" PRIx64 "%s", folder, key.high, key.low, extension);
    return path;
}

bool sf_cache_touch(const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return false;
    if (facts.st_mtim.tv_sec < time(NULL) - HOUR_IN_SECONDS)
        utimensat(AT_FDCWD, path, NULL, 0); // A cache that cannot be written still serves.
    return true;
}

void sf_cache_wait_to_settle(const sf_file_stamp *stamp) {
    // Linux ticks at least every 10 ms. Lustre keeps whole seconds, and FAT every other one.
    const int64_t tick = stamp->changed % SECOND ? SECOND / 100 : 2 * (int64_t)SECOND;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const int64_t age = now.tv_sec * SECOND + now.tv_nsec - stamp->changed;
    const struct timespec rest = {(tick - age) / SECOND, (tick - age) % SECOND};
    if (age >= 0 && age < tick)
        nanosleep(&rest, NULL);
}
