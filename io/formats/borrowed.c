#include "io/formats/borrowed.h"

#include "io/formats/binary/npy_header.h"
#include "io/stamp.h"
#include "sketches/base/numbers.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

enum { TILE_ELEMENTS = 1 << 15 };

typedef struct {
    sf_input *input;
    sf_loan loan;
    sf_strings names; /* of the arrays */
} borrowed;

typedef struct {
    sf_dataset dataset;
    const uint8_t *bytes;
    uint64_t strides[SF_MOST_AXES]; /* a negative one wraps round */
    bool is_packed;                 /* in C order, without gaps */
    sf_tiling runs;                 /* otherwise it is gathered in these tiles, each consecutive in C order */
} array;

static sf_status fetch(sf_dataset *dataset, uint64_t position, sf_piece *piece, sf_error *error) {
    const array *own = (array *)dataset;
    const sf_tiling *tiling = &own->runs;
    if (own->is_packed) {
        piece->count = dataset->tiling.elements;
        piece->bytes = own->bytes;
        return SF_OK;
    }
    sf_box box = {.elements = 1};
    uint64_t offset = 0, rest = position, inner = 1, strides[SF_MOST_AXES];
    for (int axis = tiling->rank - 1; axis >= 0; rest /= tiling->dims[axis], inner *= tiling->dims[axis--]) {
        const uint64_t place = rest % tiling->dims[axis], origin = place - place % tiling->tile[axis];
        box.extent[axis] = sf_min(tiling->dims[axis] - origin, tiling->tile[axis]);
        box.elements *= box.extent[axis];
        piece->first += origin * inner;
        offset += origin * own->strides[axis];
    }
    piece->count = box.elements;
    uint8_t *space = sf_piece_space(piece, box.elements * dataset->element_size);
    if (!space)
        return sf_out_of_memory(error);
    sf_strides_of(tiling->rank, box.extent, dataset->element_size, strides);
    sf_copy_strided(tiling->rank, box.extent, dataset->element_size, own->bytes + (ptrdiff_t)offset, own->strides,
                    space, strides);
    return SF_OK;
}

static sf_status survey(sf_dataset *dataset, sf_survey *found, sf_error *error) {
    (void)error;
    snprintf(found->storage, sizeof found->storage, "in memory");
    found->stored_bytes = dataset->tiling.elements * dataset->element_size;
    return SF_OK;
}

static void close_array(sf_dataset *dataset) {
    free(dataset);
}

/* Takes the header's fields. The dataset must be released, also after a failure. */
static sf_status make_array(sf_input *input, sf_array_header *header, const uint8_t *bytes, const int64_t *strides,
                            sf_dataset **dataset, sf_error *error) {
    static const sf_dataset_methods methods = {.fetch = fetch, .survey = survey, .close = close_array};
    array *own = sf_dataset_create(sizeof *own, &methods, &input->bytes_read);
    if (!own)
        return sf_out_of_memory(error);
    *dataset = &own->dataset;
    own->bytes = bytes;
    own->dataset.fields = header->dtype.fields;
    own->dataset.element_size = header->dtype.size;
    header->dtype.fields = (sf_fields){0};
    SF_TRY(sf_tiling_start(&own->dataset.tiling, header->rank, header->shape, error));
    uint64_t packed[SF_MOST_AXES];
    sf_strides_of(header->rank, header->shape, header->dtype.size, packed);
    own->dataset.flat = own->is_packed = true;
    for (int axis = 0; axis < header->rank; axis++) {
        own->strides[axis] = (uint64_t)strides[axis];
        own->is_packed &= header->shape[axis] == 1 || own->strides[axis] == packed[axis];
    }
    own->runs = own->dataset.tiling;
    return sf_tiling_slice(&own->runs, header->shape, TILE_ELEMENTS, error);
}

static sf_status open_array(sf_input *input, const sf_lent_array *lent, sf_dataset **opened, sf_error *error) {
    sf_array_header header = {0};
    sf_dataset *dataset = NULL;
    sf_status status = sf_npy_header_parse((const uint8_t *)lent->header.bytes, lent->header.length, &header, error);
    if (status == SF_OK)
        status = make_array(input, &header, lent->bytes, lent->strides, &dataset, error);
    if (status == SF_OK && lent->mask)
        status = sf_dtype_parse("uint8", &header.dtype, error);
    if (status == SF_OK && lent->mask)
        status = make_array(input, &header, lent->mask, lent->mask_strides, &dataset->mask, error);
    sf_fields_free(&header.dtype.fields);
    if (status == SF_OK)
        *opened = dataset;
    else
        sf_dataset_release(dataset);
    return status;
}

static bool recognizes(const sf_input *input) {
    return sf_lender_present() && (sf_path_is_in_memory(input->path) || memcmp(input->head, "PAR1", 4) == 0 ||
                                   memcmp(input->head, "ARROW1", 6) == 0 || sf_path_is_csv(input->path) ||
                                   fnmatch("*.arrows", input->path, FNM_CASEFOLD) == 0);
}

static sf_status open_loan(sf_input *input, void **file, sf_error *error) {
    borrowed *own = calloc(1, sizeof *own);
    const sf_status status = own ? sf_lender_present()->open(input->path, &own->loan, error) : sf_out_of_memory(error);
    if (status != SF_OK) {
        free(own);
        return status;
    }
    *file = own;
    own->input = input;
    for (size_t i = 0; i < own->loan.array_count; i++)
        SF_TRY(sf_strings_add(&own->names, own->loan.arrays[i].name, error));
    return SF_OK;
}

static void close_loan(void *file) {
    borrowed *own = file;
    sf_lender_present()->close(own->input->path);
    sf_strings_free(&own->names);
    free(own);
}

static const sf_strings *names_of(const borrowed *own) {
    return own->loan.table ? sf_arrow_table_names(own->loan.table) : &own->names;
}

/* The count of the names, if it is none of them. */
static size_t find_name(const borrowed *own, const char *name) {
    const sf_strings *names = names_of(own);
    size_t index = 0;
    while (index < names->count && strcmp(names->items[index], name) != 0)
        index++;
    return index;
}

static sf_status open_dataset(void *file, const char *name, sf_dataset **dataset, sf_error *error) {
    const borrowed *own = file;
    const size_t index = find_name(own, name);
    if (index == names_of(own)->count)
        return sf_fail(error, "there is no such column");
    if (own->loan.table)
        return sf_arrow_table_open(own->loan.table, index, &own->input->bytes_read, dataset, error);
    SF_TRY(open_array(own->input, &own->loan.arrays[index], dataset, error));
    (*dataset)->identity = index;
    return SF_OK;
}

/* What follows the group in a name, or NULL if the name lies elsewhere. */
static const char *below(const char *name, const char *group) {
    const size_t length = strcmp(group, "/") == 0 ? 0 : strlen(group);
    return strncmp(name, group, length) == 0 && name[length] == '/' ? name + length + 1 : NULL;
}

static sf_name_kind look_up(void *file, const char *name) {
    const sf_strings *names = names_of(file);
    if (find_name(file, name) < names->count)
        return SF_NAMES_DATASET;
    for (size_t i = 0; i < names->count; i++)
        if (below(names->items[i], name))
            return SF_NAMES_GROUP;
    return SF_NAMES_NOTHING;
}

static sf_status list_group(void *file, const char *group, sf_strings *members, sf_error *error) {
    const sf_strings *names = names_of(file);
    sf_status status = SF_OK;
    for (size_t i = 0; i < names->count && status == SF_OK; i++) {
        const char *rest = below(names->items[i], group);
        char *member = rest ? strndup(rest, strcspn(rest, "/")) : NULL;
        if (rest && !member)
            status = sf_out_of_memory(error);
        else if (member && !sf_strings_contain(members, member))
            status = sf_strings_add(members, member, error);
        free(member);
    }
    sf_strings_sort(members);
    return status;
}

static sf_status list_all(void *file, sf_strings *listed, sf_error *error) {
    const sf_strings *names = names_of(file);
    for (size_t i = 0; i < names->count; i++)
        SF_TRY(sf_strings_add(listed, names->items[i], error));
    return SF_OK;
}

static sf_status read_attribute(void *file, const char *name, const char *key, sf_attribute *attribute,
                                sf_error *error) {
    const borrowed *own = file;
    const size_t index = own->loan.table ? SIZE_MAX : find_name(own, name);
    if (index >= own->loan.array_count)
        return SF_OK;
    const sf_lent_array *lent = &own->loan.arrays[index];
    const char *text = strcmp(key, "units") == 0 ? lent->units : strcmp(key, "calendar") == 0 ? lent->calendar : NULL;
    return text ? sf_labels_add(&attribute->values, 0, (sf_value){SF_TEXT, .text = sf_text_of(text)}, error) : SF_OK;
}

static sf_status name_dimensions(void *file, const char *name, const sf_dataset *dataset, sf_dimension *dimensions,
                                 sf_error *error) {
    const borrowed *own = file;
    const char *const *names = own->loan.table ? NULL : own->loan.arrays[find_name(own, name)].dimensions;
    for (int axis = 0; names && axis < dataset->tiling.rank; axis++)
        if (!(dimensions[axis].name = strdup(names[axis])))
            return sf_out_of_memory(error);
    return SF_OK;
}

const sf_input_format sf_borrowed_format = {.recognizes = recognizes,
                                            .open = open_loan,
                                            .open_dataset = open_dataset,
                                            .close = close_loan,
                                            .look_up = look_up,
                                            .list_group = list_group,
                                            .list_all = list_all,
                                            .attribute = read_attribute,
                                            .dimensions = name_dimensions};
