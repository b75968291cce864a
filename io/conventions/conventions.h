/* What a file says about the meaning of its stored values, and the rules that follow from it for one field. */
#ifndef SF_CONVENTIONS_H
#define SF_CONVENTIONS_H

#include "io/decode/fields.h"
#include "io/kernels/screen.h"
#include "io/source.h"

typedef enum {
    SF_FILL_VALUE,
    SF_MISSING_VALUE,
    SF_VALID_RANGE,
    SF_VALID_MIN,
    SF_VALID_MAX,
    SF_SCALE_FACTOR,
    SF_ADD_OFFSET,
    SF_UNSIGNED,
    SF_NAMED_CONVENTIONS,
    SF_DEFAULT_FILL = SF_NAMED_CONVENTIONS, /* netCDF's, which no attribute announces */
    SF_CONVENTION_COUNT
} sf_convention;

/* The names of the attributes. */
extern const char *const sf_convention_names[SF_CONVENTION_COUNT];

typedef struct {
    sf_labels values[SF_CONVENTION_COUNT]; /* in the attributes' order; the codes mean nothing */
    const sf_record_field *categories;     /* of a categorical: what its labels are like */
    bool masked;                           /* another dataset says which values are missing */
} sf_conventions;

void sf_conventions_free(sf_conventions *conventions);

/* Stored values are loaded, screened, and then unpacked or labelled. */
typedef struct {
    sf_layout layout;
    sf_type type; /* of what comes out */
    bool screens, all_missing;
    sf_screen screen;
    sf_labels missing_texts;
    bool unpacks;
    double scale, offset;
    bool is_enum, is_categorical;
} sf_rules;

/* Adds to `meaning` what it applied. Both must be freed, also after a failure. */
sf_status sf_rules_make(const sf_record_field *field, const sf_conventions *conventions,
                        const sf_source_options *options, sf_rules *rules, sf_meaning *meaning, sf_error *error);
void sf_rules_free(sf_rules *rules);

/* For an enum or a categorical, whose labels are known late: makes the codes of the `missing` ones sentinels. */
sf_status sf_rules_drop_labels(sf_rules *rules, const sf_labels *labels, const sf_strings *missing, sf_error *error);

#endif
