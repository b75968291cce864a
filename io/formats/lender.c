#include "io/formats/lender.h"

#include "sketches/base/numbers.h"

#include <fnmatch.h>

static sf_lender present;

void sf_lender_set(const sf_lender *lender) {
    present = *lender;
}

const sf_lender *sf_lender_present(void) {
    return present.open ? &present : NULL;
}

bool sf_path_is_csv(const char *path) {
    static const char *const patterns[] = {"*.[ct]sv", "*.[ct]sv.gz", "*.[ct]sv.bz2", "*.[ct]sv.zst"};
    bool matches = false;
    for (size_t i = 0; i < SF_COUNT_OF(patterns); i++)
        matches |= fnmatch(patterns[i], path, FNM_CASEFOLD) == 0;
    return matches;
}
