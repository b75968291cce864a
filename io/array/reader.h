/* The inside of io/source.h's readers. */
#ifndef SF_ARRAY_READER_H
#define SF_ARRAY_READER_H

#include "io/array/stepper.h"

/* One column of a dataset. */
struct sf_dataset_pick {
    const char *selector;
    sf_dataset *dataset;
    sf_record_field field; /* borrows what it points to; without the last axis, if a component of that was picked */
    uint64_t component;    /* of the dataset's last axis, or SF_NO_COMPONENT */
    const sf_conventions *conventions;
    sf_dataset *categories; /* or NULL */
    sf_dataset *frame;      /* the table that the column was picked through, or NULL */
};

/* A whole field, as the dataset's conventions have it. */
sf_dataset_pick sf_pick_of(sf_dataset *dataset, const sf_record_field *field);

/* Appends all the values of a field of a small dataset, numbered from 0. */
sf_status sf_read_labels(sf_dataset *dataset, const sf_record_field *field, sf_labels *labels, sf_error *error);

/* The reader holds the dataset and copies the pick. */
sf_status sf_reader_create(const sf_dataset_pick *pick, const sf_source_options *options, sf_walk walk,
                           sf_reader **created, sf_error *error);

#endif
