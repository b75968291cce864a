#include "io/saved/files.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <unistd.h>

SF_TEST(removing_drafts_spares_those_of_other_files) {
    char folder[] = "/tmp/sketchfold-test-XXXXXX", killed[64], busy[64], *stale, *in_use;
    SF_CHECK(mkdtemp(folder));
    snprintf(killed, sizeof killed, "%s/checkpoint", folder);
    snprintf(busy, sizeof busy, "%s/out.sk", folder);
    SF_CHECK_OK(sf_draft_start(killed, &stale, &error));
    SF_CHECK_OK(sf_draft_start(busy, &in_use, &error));

    sf_drafts_remove(killed);
    SF_CHECK(access(stale, F_OK) != 0);
    SF_CHECK_OK(sf_draft_finish(busy, in_use, SF_OK, &error));
    SF_CHECK(unlink(busy) == 0 && rmdir(folder) == 0);
    free(stale);
}
