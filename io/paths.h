/* From what a user names as inputs to the paths of files. */
#ifndef SF_PATHS_H
#define SF_PATHS_H

#include "sketches/base/strings.h"

/* Adds the `inputs`, then the lines of each of the `lists` ("-" is standard input), with globs expanded and sorted.
 * A name that exists as typed is no glob. A glob without a match and a list without a name are errors; a plain name
 * is passed on unchecked. */
sf_status sf_paths_expand(const sf_strings *inputs, const sf_strings *lists, sf_strings *paths, sf_error *error);

/* Adds the names in a folder, sorted, but for . and .. */
sf_status sf_list_folder(const char *folder, sf_strings *names, sf_error *error);

#endif
