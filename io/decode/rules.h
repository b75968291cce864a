/* What a file says about the meaning of its stored values, and the rules that follow from it for one field. */
#ifndef SF_DECODE_RULES_H
#define SF_DECODE_RULES_H

#include "io/array/tiling.h"
#include "io/decode/fields.h"
#include "io/decode/times.h"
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

/* What a file calls one axis of a dataset. */
typedef struct {
    char *name;       /* or NULL */
    char *coordinate; /* the dataset with its coordinates; "" for none, and NULL to look for one of that name */
    uint64_t length;  /* of the dimension, where that is more than the dataset has; else 0 */
} sf_dimension;

/* All zero says nothing. */
typedef struct {
    sf_labels values[SF_CONVENTION_COUNT];  /* in the attributes' order; the codes mean nothing */
    const char *names[SF_CONVENTION_COUNT]; /* where the file has others than sf_convention_names */
    bool packed_from_float32;
    char *units;
    sf_clock clock;
    bool has_nat;                      /* the least int64 is missing */
    const char *null_text;             /* stands for a missing string; borrowed */
    const sf_record_field *categories; /* of a categorical: what its labels are like */
    bool ordered;                      /* those labels are */
    const sf_strings *order;           /* of texts that are stored as their labels, from the least; borrowed */
    bool masked;                       /* another dataset says which values are missing */
    bool reinterpreted;                /* as in sf_meaning */
    sf_dimension dimensions[SF_MOST_AXES];
} sf_conventions;

void sf_conventions_free(sf_conventions *conventions);

/* Stored values are loaded, screened, and then unpacked, made times or labelled. */
typedef struct {
    sf_layout layout;
    sf_type type; /* of what comes out */
    bool screens, has_range, all_missing;
    sf_screen screen;
    sf_labels missing_texts;
    bool unpacks, unpacks_to_float32;
    double scale, offset;
    sf_clock clock;
    sf_calendar calendar; /* of the clock, or of the labels */
    bool is_enum, is_categorical;
} sf_rules;

/* Adds to `meaning` what it applied. Both must be freed, also after a failure. */
sf_status sf_rules_make(const sf_record_field *field, const sf_conventions *conventions,
                        const sf_source_options *options, sf_rules *rules, sf_meaning *meaning, sf_error *error);
void sf_rules_free(sf_rules *rules);

/* For an enum or a categorical, whose labels are known late: makes the codes of the `missing` ones sentinels. */
sf_status sf_rules_drop_labels(sf_rules *rules, const sf_labels *labels, const sf_strings *missing, sf_error *error);

#endif
