/* Answers as netCDF-4, written with HDF5: libnetcdf would load libcurl and its forty libraries at every start.
 *
 * A netCDF-4 file is an HDF5 file in which each dimension is a dimension scale. That is a dataset with the attribute
 * CLASS; a variable names its scales in DIMENSION_LIST, and a scale its variables in REFERENCE_LIST. They are written
 * here in one go, since H5DSattach_scale reads and rewrites the whole of the last for every variable. */
#include "io/formats/hdf5/library.h"
#include "io/write/answers/writer.h"
#include "io/write/text.h"
#include "sketches/answer/dataset.h"
#include "sketches/base/numbers.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    hobj_ref_t variable;
    int axis;
} scale_user;

typedef struct {
    const sf_answer_dataset *dataset;
    hid_t file, creation;
    struct {
        hid_t id;
        hobj_ref_t reference;
        sf_buffer users;
    } * scales;
    sf_buffer stored, text; /* a variable's values as the file has them, and its strings */
} netcdf_file;

/* How one variable lies in the file. */
typedef struct {
    hid_t type; /* a native one, but for strings */
    const void *values;
    bool has_fill;
    uint64_t fill;
    char time_units[48];
} storage;

/* A group without a key must still have a label. */
static void store_texts(netcdf_file *self, const sf_answer_variable *variable, storage *stored) {
    const sf_series *values = &variable->values;
    size_t *starts = sf_put_space(&self->stored, values->count * sizeof *starts);
    sf_json json = {.out = &self->text};
    for (size_t i = 0; starts && i < values->count; i++) {
        starts[i] = self->text.length;
        if (!sf_series_has(values, i))
            sf_put_words(&self->text, variable->is_coordinate ? "(missing)" : "");
        else if (values->type == SF_TUPLE)
            sf_json_put_value(&json, (sf_cell){SF_CELL_VALUE, sf_series_at(values, i), variable->meaning});
        else
            sf_put_c_string(&self->text, sf_series_at(values, i).text);
        sf_put_u8(&self->text, 0);
    }
    for (size_t i = 0; starts && i < values->count; i++)
        memcpy(&starts[i], &(const char *){sf_buffer_text(&self->text).bytes + starts[i]}, sizeof *starts);
    sf_json_free(&json);
    stored->values = starts;
}

static void store_reals(netcdf_file *self, const sf_answer_variable *variable, storage *stored) {
    const size_t count = variable->values.count;
    const double *reals = stored->values = variable->values.words.bytes;
    float *singles = variable->meaning && sf_meaning_is_float32(variable->meaning)
                         ? sf_put_space(&self->stored, count * sizeof *singles)
                         : NULL;
    bool all_fit = singles;
    for (size_t i = 0; singles && i < count; i++) {
        singles[i] = (float)reals[i];
        all_fit &= singles[i] == reals[i] || isnan(reals[i]);
    }
    stored->type = all_fit ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
    stored->values = all_fit ? singles : stored->values;
    stored->has_fill = !variable->is_coordinate || variable->values.absent.length;
    memcpy(&stored->fill, all_fit ? (void *)&(float){NAN} : &(double){NAN}, all_fit ? sizeof(float) : sizeof(double));
}

/* In 32 bits where that will do, which every reader takes. A fill value is given only where one is needed, since xarray
 * then makes floats of them all. */
static void store_integers(netcdf_file *self, const sf_series *values, storage *stored) {
    const sf_bits *words = stored->values = values->words.bytes;
    const uint64_t offset = values->type == SF_INT64 ? INT32_MAX - 1 : 0, span = offset + INT32_MAX;
    uint64_t furthest = 0;
    for (size_t i = 0; i < values->count; i++)
        furthest = sf_max(furthest, words[i] + offset);
    const bool is_narrow = furthest <= span;
    stored->type = is_narrow ? H5T_NATIVE_INT32 : values->type == SF_INT64 ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64;
    stored->has_fill = values->absent.length;
    stored->fill = is_narrow                  ? (uint64_t)-INT32_MAX
                   : values->type == SF_INT64 ? (uint64_t)(INT64_MIN + 2)
                                              : UINT64_MAX - 1;
    for (size_t i = 0; stored->has_fill && !is_narrow && i < values->count; i++)
        if (words[i] == stored->fill) { // netCDF's usual one is among the values.
            stored->fill += values->type == SF_INT64 ? 1 : UINT64_MAX;
            i = SIZE_MAX;
        }
    if (!is_narrow && !stored->has_fill)
        return;
    void *copy = sf_put_space(&self->stored, values->count * (is_narrow ? sizeof(uint32_t) : sizeof(uint64_t)));
    for (size_t i = 0; copy && i < values->count; i++) {
        const uint64_t word = sf_series_has(values, i) ? words[i] : stored->fill;
        if (is_narrow)
            ((uint32_t *)copy)[i] = (uint32_t)word;
        else
            ((uint64_t *)copy)[i] = word;
    }
    stored->values = copy;
}

/* In the coarsest step that keeps them all exact, as far as 64 bits reach. */
static void count_times(const sf_series *times, sf_series *counts, storage *stored) {
    static const struct {
        const char *name;
        int64_t nanos;
    } steps[] = {{"days", SF_DAY},       {"hours", 3600 * SF_SECOND}, {"minutes", 60 * SF_SECOND},
                 {"seconds", SF_SECOND}, {"milliseconds", 1000000},   {"microseconds", 1000},
                 {"nanoseconds", 1}};
    size_t step = 0, finest = SF_COUNT_OF(steps) - 1;
    for (size_t i = 0; i < times->count; i++) {
        const sf_nanos instant = sf_series_has(times, i) ? sf_time_to_nanos(sf_series_at(times, i).int64) : 0;
        while (instant % steps[step].nanos)
            step++;
        while ((instant < 0 ? -instant : instant) / steps[finest].nanos > INT64_MAX)
            finest--;
    }
    step = sf_min(step, finest);
    snprintf(stored->time_units, sizeof stored->time_units, "%s since 1970-01-01 00:00:00", steps[step].name);
    for (size_t i = 0; i < times->count; i++)
        if (sf_series_has(times, i))
            sf_series_add(counts, sf_number(SF_INT64, (uint64_t)(sf_time_to_nanos(sf_series_at(times, i).int64) /
                                                                 steps[step].nanos)));
        else
            sf_series_add_absent(counts);
}

static sf_status create(netcdf_file *self, const char *name, hid_t type, const size_t *dimensions, size_t rank,
                        hid_t *id, sf_error *error) {
    hsize_t lengths[H5S_MAX_RANK];
    if (rank > H5S_MAX_RANK)
        return sf_fail(error, "%s would have more than %d dimensions", name, H5S_MAX_RANK);
    for (size_t i = 0; i < rank; i++)
        lengths[i] = self->dataset->dimensions[dimensions[i]].length;
    SF_H5_SCOPED space = rank ? H5Screate_simple((int)rank, lengths, NULL) : H5Screate(H5S_SCALAR);
    *id = H5Dcreate2(self->file, name, type, space, H5P_DEFAULT, self->creation, H5P_DEFAULT);
    return sf_h5_check_written(*id, error);
}

static sf_status put_values(netcdf_file *self, const sf_answer_variable *variable, hid_t *id, sf_error *error) {
    const bool is_time =
        variable->meaning && sf_meaning_is_time(variable->meaning) && variable->values.type == SF_INT64;
    SF_H5_SCOPED string = H5Tcopy(H5T_C_S1);
    H5Tset_size(string, H5T_VARIABLE);
    H5Tset_cset(string, H5T_CSET_UTF8);
    storage stored = {.type = string};
    sf_series counts = {.type = SF_INT64};
    self->stored.length = self->text.length = 0;
    if (is_time)
        count_times(&variable->values, &counts, &stored);
    if (!sf_type_is_number(variable->values.type))
        store_texts(self, variable, &stored);
    else if (variable->values.type == SF_FLOAT64)
        store_reals(self, variable, &stored);
    else
        store_integers(self, is_time ? &counts : &variable->values, &stored);
    sf_status status =
        self->stored.failed || self->text.failed ? sf_out_of_memory(error) : sf_series_status(&counts, error);
    if (status == SF_OK)
        status = create(self, variable->name, stored.type, variable->dimensions, variable->rank, id, error);
    if (status == SF_OK && variable->values.count)
        status = sf_h5_check_written(H5Dwrite(*id, stored.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, stored.values), error);
    sf_series_free(&counts);
    SF_TRY(status);
    if (stored.has_fill)
        SF_TRY(sf_h5_put_attribute(*id, "_FillValue", stored.type, 1, &stored.fill, error));
    if (is_time) {
        SF_TRY(sf_h5_put_text_attribute(*id, "units", stored.time_units, error));
        SF_TRY(sf_h5_put_text_attribute(*id, "calendar", sf_calendar_name(variable->meaning->calendar), error));
    }
    return sf_h5_put_text_attributes(*id, &variable->attributes, error);
}

static bool is_scale(const sf_answer_dataset *dataset, const sf_answer_variable *variable) {
    return variable->rank == 1 && strcmp(variable->name, dataset->dimensions[variable->dimensions[0]].name) == 0;
}

static sf_status put_scale(netcdf_file *self, size_t dimension, sf_error *error) {
    const sf_answer_dataset *dataset = self->dataset;
    const char *name = dataset->dimensions[dimension].name;
    hid_t *id = &self->scales[dimension].id;
    for (const sf_answer_variable *variable = dataset->variables;
         variable < dataset->variables + dataset->variable_count; variable++)
        if (is_scale(dataset, variable) && variable->dimensions[0] == dimension)
            SF_TRY(put_values(self, variable, id, error));
    char label[80];
    snprintf(label, sizeof label, "This is a netCDF dimension but not a netCDF variable.%10zu",
             dataset->dimensions[dimension].length);
    const bool has_values = *id;
    if (!has_values)
        SF_TRY(create(self, name, H5T_IEEE_F32BE, &dimension, 1, id, error));
    SF_TRY(sf_h5_put_text_attribute(*id, "CLASS", "DIMENSION_SCALE", error));
    SF_TRY(sf_h5_put_text_attribute(*id, "NAME", has_values ? name : label, error));
    SF_TRY(sf_h5_put_attribute(*id, "_Netcdf4Dimid", H5T_NATIVE_INT, 0, &(int){(int)dimension}, error));
    return sf_h5_check_written(H5Rcreate(&self->scales[dimension].reference, self->file, name, H5R_OBJECT, -1), error);
}

static sf_status put_variable(netcdf_file *self, const sf_answer_variable *variable, sf_error *error) {
    SF_H5_SCOPED id = 0;
    SF_TRY(put_values(self, variable, &id, error));
    hvl_t scales[H5S_MAX_RANK];
    scale_user user;
    memset(&user, 0, sizeof user);
    SF_TRY(sf_h5_check_written(H5Rcreate(&user.variable, self->file, variable->name, H5R_OBJECT, -1), error));
    for (; user.axis < (int)variable->rank; user.axis++) {
        scales[user.axis] = (hvl_t){1, &self->scales[variable->dimensions[user.axis]].reference};
        sf_put_bytes(&self->scales[variable->dimensions[user.axis]].users, &user, sizeof user);
    }
    SF_H5_SCOPED list = H5Tvlen_create(H5T_STD_REF_OBJ);
    return variable->rank ? sf_h5_put_attribute(id, "DIMENSION_LIST", list, variable->rank, scales, error) : SF_OK;
}

static sf_status put_notes(hid_t file, const sf_answers *answers, sf_error *error) {
    sf_notes notes;
    sf_buffer line = {0};
    sf_status status = sf_notes_of_answers(answers, &notes, error);
    sf_put_notes_in_line(&line, &notes);
    sf_put_u8(&line, 0);
    if (status == SF_OK && notes.count)
        status = line.failed ? sf_out_of_memory(error)
                             : sf_h5_put_text_attribute(file, "comment", (char *)line.bytes, error);
    sf_notes_free(&notes);
    sf_buffer_free(&line);
    return status;
}

static sf_status put_all(netcdf_file *self, const sf_answers *answers, sf_error *error) {
    const sf_answer_dataset *dataset = self->dataset;
    for (size_t i = 0; i < dataset->dimension_count; i++)
        SF_TRY(put_scale(self, i, error));
    for (size_t i = 0; i < dataset->variable_count; i++) {
        SF_TRY(sf_answer_variable_load(&dataset->variables[i], error));
        if (!is_scale(dataset, &dataset->variables[i]))
            SF_TRY(put_variable(self, &dataset->variables[i], error));
        sf_answer_variable_unload(&dataset->variables[i]);
    }
    SF_H5_SCOPED user = H5Tcreate(H5T_COMPOUND, sizeof(scale_user));
    H5Tinsert(user, "dataset", offsetof(scale_user, variable), H5T_STD_REF_OBJ);
    H5Tinsert(user, "dimension", offsetof(scale_user, axis), H5T_NATIVE_INT);
    for (size_t i = 0; i < dataset->dimension_count; i++) {
        const sf_buffer *users = &self->scales[i].users;
        SF_TRY(sf_buffer_status(users, error));
        if (users->length)
            SF_TRY(sf_h5_put_attribute(self->scales[i].id, "REFERENCE_LIST", user, users->length / sizeof(scale_user),
                                       users->bytes, error));
    }
    SF_TRY(sf_h5_put_text_attributes(self->file, &dataset->attributes, error));
    SF_TRY(sf_h5_put_text_attribute(self->file, "created_by", SF_ANSWERS_CREATOR, error));
    SF_TRY(put_notes(self->file, answers, error));
    return sf_h5_check_written(H5Fflush(self->file, H5F_SCOPE_LOCAL), error);
}

/* netCDF lists things in the order in which they were made, and will not add to a file that has not kept that. */
static sf_status write_file(netcdf_file *self, const sf_answers *answers, const char *path, sf_error *error) {
    const unsigned ordered = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
    sf_h5_start();
    SF_H5_SCOPED access = H5Pcreate(H5P_FILE_ACCESS);
    SF_H5_SCOPED root = H5Pcreate(H5P_FILE_CREATE);
    SF_H5_SCOPED creation = self->creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_fapl_sec2(access);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    H5Pset_link_creation_order(root, ordered);
    H5Pset_attr_creation_order(root, ordered);
    H5Pset_attr_creation_order(creation, ordered);
    H5Pset_obj_track_times(root, false);
    H5Pset_obj_track_times(creation, false);
    errno = 0;
    SF_TRY(sf_h5_check_written(self->file = H5Fcreate(path, H5F_ACC_TRUNC, root, access), error));
    const sf_status status = put_all(self, answers, error);
    for (size_t i = 0; i < self->dataset->dimension_count; i++) {
        sf_h5_close(self->scales[i].id);
        sf_buffer_free(&self->scales[i].users);
    }
    const herr_t closed = H5Fclose(self->file);
    return status == SF_OK ? sf_h5_check_written(closed, error) : status;
}

static sf_status save(const sf_answers *answers, const char *path, sf_error *error) {
    sf_answer_dataset dataset;
    netcdf_file self = {.dataset = &dataset};
    sf_status status = sf_answers_lay_out_grid(answers, &dataset, error);
    if (status == SF_OK && !(self.scales = calloc(dataset.dimension_count + 1, sizeof *self.scales)))
        status = sf_out_of_memory(error);
    if (status == SF_OK)
        status = write_file(&self, answers, path, error);
    free(self.scales);
    sf_buffer_free(&self.stored);
    sf_buffer_free(&self.text);
    sf_answer_dataset_free(&dataset);
    return status;
}

const sf_answer_writer sf_netcdf_writer = {.extension = ".nc", .save = save};
