/* The inside of io/source.h's readers. */
#ifndef SF_ARRAY_READER_H
#define SF_ARRAY_READER_H

#include "io/array/stepper.h"

/* One column of a dataset. */
typedef struct {
    const char *selector;
    sf_dataset *dataset;
    sf_record_field field; /* borrows what it points to; without the last axis, if a component of that was picked */
    uint64_t component;    /* of the dataset's last axis, or SF_NO_COMPONENT */
} sf_dataset_pick;

/* The reader holds the dataset and copies the pick. */
sf_status sf_reader_create(const sf_dataset_pick *pick, const sf_source_options *options, sf_walk walk,
                           sf_reader **created, sf_error *error);

#endif
