/* pandas' HDFStore. A group with a `pandas_type` is a frame or a series, and is shown as one dataset of records: a
 * field for each column, under its own name, and for each level of the index. It holds no elements itself; each field
 * leads to the stored dataset that does.
 *
 * The fixed format has an array `blockN_values` for each type, with a column for each name in `blockN_items`. Strings
 * there are pickled. The table format has one dataset of records, `table`, in which a field may be an array of several
 * columns; their names are pickled in its attributes, and categories are tables of their own under `meta`. */
#include "io/array/reader.h"
#include "io/conventions/conventions.h"
#include "io/conventions/objects.h"
#include "sketches/base/array.h"
#include "sketches/base/random.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    sf_dataset_pick pick;       /* holds its dataset and its categories; its field borrows from that dataset */
    sf_conventions conventions; /* owns nothing */
    char *pickled_in;           /* the dataset that is unpickled once the column is picked, or NULL */
    uint64_t width;             /* of that dataset, in columns */
} member;

typedef struct {
    sf_dataset dataset;
    sf_store *store;
    member *members; /* one for each field */
    size_t member_count;
    sf_words group, nan_rep;
} frame;

/* Times are int64, with their type in an attribute. Without a step, that is the nanosecond. */

static void take_time_type(sf_store *store, const char *name, const char *key, sf_record_field *field) {
    const sf_words type = sf_store_words(store, name, key);
    if (*field->unit.text || (!sf_starts_with(type.text, "datetime64") && !sf_starts_with(type.text, "timedelta64")))
        return;
    const char *step = strchr(type.text, '[');
    snprintf(field->unit.text, sizeof field->unit.text, "%s64[%.*s]", *type.text == 'd' ? "datetime" : "timedelta",
             step ? (int)(strcspn(step + 1, ",]") % 8) : 2, step ? step + 1 : "ns");
}

/* The name, as PyTables has it, of the outermost record that a field lies in. */
static sf_words stored_name(const sf_record_field *field) {
    sf_words name = sf_words_of("%.*s", (int)(sf_find_unescaped(field->name, ":") - field->name), field->name);
    sf_unescape(name.text);
    return name;
}

/* HDF5 arrays of old could not be empty, so pandas stores one number, and the true shape and type in attributes. */
static bool is_placeholder(sf_store *store, const char *name) {
    return *sf_store_words(store, name, "value_type").text && *sf_store_words(store, name, "shape").text;
}

static sf_status describe(sf_store *store, const char *name, sf_dataset **dataset, sf_error *error) {
    if (store->raw || !*sf_store_words(store, name, "CLASS").text) // PyTables gives one to all that it writes.
        return SF_OK;
    if (is_placeholder(store, name))
        return sf_fail(error, "it is an empty pandas array, and holds only a placeholder");
    for (size_t i = 0; i < (*dataset)->fields.count; i++) {
        sf_record_field *field = &(*dataset)->fields.items[i];
        if (field->problem || field->layout.kind != SF_STORED_SIGNED || field->layout.bits != 64)
            continue;
        const sf_words own = stored_name(field);
        take_time_type(store, name, *own.text ? sf_words_of("%s_dtype", own.text).text : "value_type", field);
        take_time_type(store, name, *own.text ? sf_words_of("%s_kind", own.text).text : "kind", field);
    }
    return SF_OK;
}

/* Names of columns. They are kept escaped, with a colon between the levels of one that has several. */

static void add_level(sf_words *name, sf_value label) {
    char *escaped = sf_escape(label.type == SF_TEXT ? sf_words_of("%.*s", (int)label.text.length, label.text.bytes).text
                                                    : sf_number_format(label).text);
    if (escaped && *escaped)
        *name = sf_words_of("%s%s%s", name->text, *name->text ? ":" : "", escaped);
    free(escaped);
}

static sf_words name_of(const sf_pickled *label) {
    sf_words name = {""};
    if (label && label->kind == SF_PICKLED_VALUE)
        add_level(&name, label->value);
    for (size_t i = 0; label && label->kind == SF_PICKLED_LIST && i < label->count; i++)
        if (label->items[i]->kind == SF_PICKLED_VALUE)
            add_level(&name, label->items[i]->value);
    return name;
}

/* An attribute that PyTables may have pickled. `pickle.root` is NULL if it has not, or if there is none. */
typedef struct {
    sf_attribute stored;
    sf_pickle pickle;
} python_attribute;

static python_attribute read_attribute(sf_store *store, const char *name, const char *key) {
    python_attribute found = {0};
    sf_error ignored;
    sf_store_attribute(store, name, key, &found.stored, &ignored);
    const sf_value *value = found.stored.values.count == 1 ? &found.stored.values.items->value : NULL;
    if (value && value->type == SF_TEXT && value->text.length && value->text.bytes[value->text.length - 1] == '.')
        sf_pickle_read(value->text, &found.pickle, &ignored);
    return found;
}

static void free_attribute(python_attribute *attribute) {
    sf_pickle_free(&attribute->pickle);
    sf_labels_free(&attribute->stored.values);
}

static sf_words name_in_attribute(sf_store *store, const char *name, const char *otherwise) {
    python_attribute found = read_attribute(store, name, "name");
    sf_words spelled = name_of(found.pickle.root);
    if (!found.pickle.root && found.stored.values.count == 1)
        add_level(&spelled, found.stored.values.items->value);
    free_attribute(&found);
    return *spelled.text ? spelled : sf_words_of("%s", otherwise);
}

/* Members. */

static bool has_field(const sf_fields *fields, const char *name) {
    for (size_t i = 0; i < fields->count; i++)
        if (strcmp(fields->items[i].name, name) == 0)
            return true;
    return false;
}

/* A name that is taken gets a number, as read_csv gives it. `inner` is a stored field's name below its column's. */
static sf_status add_member(frame *own, const char *name, const char *inner, member **added, sf_error *error) {
    const sf_words whole = sf_words_of("%s%s%s", *name ? name : "Unnamed", *inner && *inner != ':' ? ":" : "", inner);
    sf_words unique = whole;
    for (int number = 1; *unique.text && has_field(&own->dataset.fields, unique.text); number++)
        unique = sf_words_of("%s.%d", whole.text, number);
    sf_record_field *field;
    SF_TRY(sf_fields_add(&own->dataset.fields, &field, error));
    free(field->name);
    field->name = strdup(unique.text);
    *added = SF_APPEND(own->members, own->member_count);
    if (!*added || !field->name)
        return sf_out_of_memory(error);
    (*added)->pick.component = SF_NO_COMPONENT;
    return SF_OK;
}

static void point_at(member *column, sf_dataset *stored, const sf_record_field *field) {
    column->pick.dataset = sf_dataset_hold(stored);
    column->pick.field = *field;
}

/* An empty array of times has no placeholder, and its axes may be either way round. */
static bool is_empty(sf_store *store, const char *name) {
    sf_dataset *times = NULL;
    sf_error ignored;
    if (is_placeholder(store, name))
        return true;
    const bool empty = *sf_store_words(store, name, "value_type").text &&
                       sf_store_open(store, name, &times, &ignored) == SF_OK && !times->tiling.elements;
    sf_dataset_release(times);
    return empty;
}

/* Opens a dataset of the fixed format whose one column is all that is wanted, unpickling it if need be. */
static sf_status open_values(frame *own, const char *name, uint64_t column, uint64_t width, sf_dataset **values,
                             sf_error *error) {
    sf_store *store = own->store;
    if (is_empty(store, name)) {
        const sf_words type = sf_store_words(store, name, "value_type");
        const bool lacks_step = strcmp(type.text, "datetime64") == 0 || strcmp(type.text, "timedelta64") == 0;
        return sf_objects_open_empty(sf_words_of("%s%s", type.text, lacks_step ? "[ns]" : "").text,
                                     own->dataset.bytes_read, values, error);
    }
    if (!*sf_store_words(store, name, "PSEUDOATOM").text || !store->format->read_bytes)
        return sf_store_open(store, name, values, error);
    sf_buffer bytes = {0};
    sf_pickle pickle = {0};
    sf_status status = store->format->read_bytes(store->file, name, &bytes, error);
    if (status == SF_OK)
        status = sf_pickle_read(sf_buffer_text(&bytes), &pickle, error);
    if (status == SF_OK)
        status = sf_objects_open(pickle.root, column, width, own->dataset.bytes_read, values, error);
    if (status == SF_OK)
        (*values)->identity = sf_seed_for(sf_name_identity(name), column);
    sf_pickle_free(&pickle);
    sf_buffer_free(&bytes);
    return status;
}

static sf_status pick_member(sf_dataset *dataset, size_t index, sf_dataset_pick *pick, sf_error *error) {
    frame *own = (frame *)dataset;
    member *column = &own->members[index];
    if (!column->pick.dataset) {
        sf_dataset *values;
        SF_TRY(open_values(own, column->pickled_in, column->pick.component, column->width, &values, error));
        point_at(column, values, values->fields.items);
        column->conventions.null_text = values->conventions.null_text;
        column->pick.component = SF_NO_COMPONENT;
        sf_dataset_release(values);
    }
    *pick = column->pick;
    pick->frame = dataset;
    pick->conventions = &column->conventions;
    return pick->field.problem ? sf_fail(error, "%s", pick->field.problem) : SF_OK;
}

/* The fixed format. */

/* Adds the columns of a dataset, one for each name. One that is pickled, empty or broken is left until it is picked. */
static sf_status add_block(frame *own, const char *name, const sf_strings *names, sf_error *error) {
    sf_dataset *block = NULL;
    if (*sf_store_words(own->store, name, "PSEUDOATOM").text || is_empty(own->store, name) ||
        sf_store_open(own->store, name, &block, error) != SF_OK)
        block = NULL;
    sf_status status = SF_OK;
    const int rank = block ? block->tiling.rank : 0;
    if (block && !(rank == 2 ? block->tiling.dims[1] == names->count : rank == 1 && names->count == 1))
        status = sf_fail(error, "%s does not have a column for each of its names", name);
    for (size_t i = 0; status == SF_OK && i < names->count; i++)
        for (size_t part = 0; status == SF_OK && part < (block ? block->fields.count : 1); part++) {
            member *column;
            status = add_member(own, names->items[i], block ? block->fields.items[part].name : "", &column, error);
            if (status != SF_OK)
                break;
            column->pick.component = rank == 1 ? SF_NO_COMPONENT : i;
            column->width = names->count;
            if (block)
                point_at(column, block, &block->fields.items[part]);
            else if (!(column->pickled_in = strdup(name)))
                status = sf_out_of_memory(error);
        }
    sf_dataset_release(block);
    return status;
}

static sf_status add_lone_column(frame *own, const char *name, sf_words shown, sf_error *error) {
    return add_block(own, name, &(sf_strings){(char *[]){shown.text}, 1}, error);
}

/* Of an index; 0 if it is a plain one. */
static uint64_t count_levels(const frame *own, const char *index) {
    uint64_t levels;
    return sf_store_counts(own->store, own->group.text, sf_words_of("%s_nlevels", index).text, 1, &levels) ? levels : 0;
}

static sf_status add_index(frame *own, const char *index, sf_error *error) {
    const sf_words stem = sf_words_of("%s/%s", own->group.text, index);
    const uint64_t levels = count_levels(own, index);
    if (!levels) {
        SF_TRY(add_lone_column(own, stem.text, name_in_attribute(own->store, stem.text, "index"), error));
        if (strcmp(sf_store_words(own->store, stem.text, "kind").text, "date") == 0) // Python's ordinals
            own->members[own->member_count - 1].conventions.clock =
                (sf_clock){SF_PROLEPTIC, -719163 * (sf_nanos)SF_DAY, SF_DAY, 0};
        return SF_OK;
    }
    for (uint64_t i = 0; i < levels; i++) {
        const sf_words level = sf_words_of("%s_level%" PRIu64, stem.text, i);
        const sf_words shown = name_in_attribute(own->store, level.text, sf_words_of("level_%" PRIu64, i).text);
        SF_TRY(add_lone_column(own, sf_words_of("%s_label%" PRIu64, stem.text, i).text, shown, error));
        member *codes = &own->members[own->member_count - 1];
        if (!codes->pick.dataset || open_values(own, level.text, 0, 1, &codes->pick.categories, error) != SF_OK)
            codes->pick.field.problem = "its level of the index cannot be read";
        else if (!own->store->raw)
            codes->conventions.categories = codes->pick.categories->fields.items;
    }
    return SF_OK;
}

static sf_status read_labels(frame *own, const char *name, sf_labels *labels, sf_calendar *calendar, sf_error *error) {
    sf_dataset *dataset;
    SF_TRY(open_values(own, name, 0, 1, &dataset, error));
    const sf_record_field *field = sf_fields_lone(&dataset->fields);
    *calendar = field ? sf_clock_of_dtype(field->unit.text).calendar : SF_NO_CALENDAR;
    const sf_status status = field ? sf_read_labels(dataset, field, labels, error) : sf_fail(error, "they are damaged");
    sf_dataset_release(dataset);
    return sf_within(status, error, "the names of its columns");
}

/* Adds a level to each name. Without `codes_name`, the labels are in the columns' order. */
static sf_status extend_names(frame *own, const char *labels_name, const char *codes_name, sf_strings *names,
                              sf_error *error) {
    sf_labels labels = {0}, codes = {0};
    sf_strings longer = {0};
    sf_calendar calendar;
    sf_status status = codes_name ? read_labels(own, codes_name, &codes, &calendar, error) : SF_OK;
    if (status == SF_OK)
        status = read_labels(own, labels_name, &labels, &calendar, error);
    for (size_t i = 0; status == SF_OK && i < (codes_name ? codes.count : labels.count); i++) {
        sf_words name = sf_words_of("%s", i < names->count ? names->items[i] : "");
        const sf_label *label = sf_labels_find(&labels, codes_name ? codes.items[i].value.uint64 : i);
        if (label && calendar) {
            const sf_time_text time = sf_time_format(calendar, label->value.int64);
            add_level(&name, (sf_value){.type = SF_TEXT, .text = sf_text_of(time.text)});
        } else if (label) {
            add_level(&name, label->value);
        }
        status = sf_strings_add(&longer, name.text, error);
    }
    sf_strings_free(names);
    *names = longer;
    sf_labels_free(&labels);
    sf_labels_free(&codes);
    return status;
}

static sf_status add_fixed_frame(frame *own, sf_error *error) {
    uint64_t blocks;
    if (!sf_store_counts(own->store, own->group.text, "nblocks", 1, &blocks))
        return sf_fail(error, "it is damaged: it does not say how many blocks it has");
    for (uint64_t block = 0; block < blocks; block++) {
        const sf_words items = sf_words_of("block%" PRIu64 "_items", block);
        const sf_words stem = sf_words_of("%s/%s", own->group.text, items.text);
        const uint64_t levels = count_levels(own, items.text);
        sf_strings names = {0};
        sf_status status = levels ? SF_OK : extend_names(own, stem.text, NULL, &names, error);
        for (uint64_t i = 0; status == SF_OK && i < levels; i++)
            status = extend_names(own, sf_words_of("%s_level%" PRIu64, stem.text, i).text,
                                  sf_words_of("%s_label%" PRIu64, stem.text, i).text, &names, error);
        if (status == SF_OK)
            status =
                add_block(own, sf_words_of("%s/block%" PRIu64 "_values", own->group.text, block).text, &names, error);
        sf_strings_free(&names);
        SF_TRY(status);
    }
    return add_index(own, "axis1", error);
}

static sf_status add_fixed_series(frame *own, sf_error *error) {
    SF_TRY(add_lone_column(own, sf_words_of("%s/values", own->group.text).text,
                           name_in_attribute(own->store, own->group.text, "values"), error));
    return add_index(own, "index", error);
}

/* The table format. */

static void attach_categories(frame *own, const char *stored, const sf_pickled *facts, member *codes) {
    sf_error ignored;
    const sf_words name = sf_words_of("%s/meta/%s/meta/table", own->group.text, stored);
    sf_dataset **categories = &codes->pick.categories;
    const sf_status status = sf_store_look_up(own->store, name.text) == SF_NAMES_NOTHING // It has none.
                                 ? sf_objects_open_empty("object", own->dataset.bytes_read, categories, &ignored)
                                 : sf_store_open(own->store, name.text, categories, &ignored);
    const sf_record_field *labels =
        status == SF_OK ? &(*categories)->fields.items[(*categories)->fields.count - 1] : NULL;
    if (!labels || labels->problem || labels->rank || codes->pick.field.layout.kind != SF_STORED_SIGNED) {
        codes->pick.field.problem = "its categories cannot be read; --raw reads the codes";
        return;
    }
    const sf_pickled *ordered = sf_pickled_look_up(facts, "ordered");
    codes->conventions.categories = labels;
    codes->conventions.ordered = ordered && ordered->value.uint64;
}

/* `info` has facts about each field of the table. */
static sf_status add_table_field(frame *own, sf_dataset *table, const sf_record_field *field, const sf_pickled *info,
                                 sf_error *error) {
    sf_store *store = own->store;
    const sf_words name = sf_words_of("%s/table", own->group.text), stored = stored_name(field);
    const sf_pickled *facts = sf_pickled_look_up(info, stored.text);
    const bool is_index = strcmp(stored.text, "index") == 0;
    python_attribute names = read_attribute(store, name.text, sf_words_of("%s_kind", stored.text).text);
    sf_status status = SF_OK;
    for (uint64_t i = 0; status == SF_OK && i < (field->rank == 1 ? *field->counts : 1); i++) {
        sf_words shown =
            name_of(is_index ? sf_pickled_look_up(facts, "index_name") : sf_pickled_item(names.pickle.root, i));
        if (!*shown.text)
            add_level(&shown, (sf_value){.type = SF_TEXT, .text = sf_text_of(stored.text)});
        member *column;
        if ((status = add_member(own, shown.text, sf_find_unescaped(field->name, ":"), &column, error)) != SF_OK)
            break;
        point_at(column, table, field);
        sf_record_field *picked = &column->pick.field;
        picked->offset += field->rank == 1 ? i * field->strides[--picked->rank] : 0;
        picked->is_boolean |=
            strcmp(sf_store_words(store, name.text, sf_words_of("%s_dtype", stored.text).text).text, "bool") == 0;
        column->conventions.null_text = is_index ? NULL : own->nan_rep.text;
        if (!store->raw &&
            strcmp(sf_store_words(store, name.text, sf_words_of("%s_meta", stored.text).text).text, "category") == 0)
            attach_categories(own, stored.text, facts, column);
    }
    free_attribute(&names);
    return status;
}

/* The index comes first in the records, and last here, so that a column keeps a name that both have. With several
 * levels, those are columns, and the stored index only numbers the rows. */
static sf_status add_table(frame *own, sf_error *error) {
    sf_dataset *table;
    SF_TRY(sf_store_open(own->store, sf_words_of("%s/table", own->group.text).text, &table, error));
    own->nan_rep = sf_store_words(own->store, own->group.text, "nan_rep");
    if (!*own->nan_rep.text || strcmp(own->nan_rep.text, "N.") == 0)
        own->nan_rep = sf_words_of("nan");
    const bool has_levels = strstr(sf_store_words(own->store, own->group.text, "table_type").text, "multi");
    python_attribute info = read_attribute(own->store, own->group.text, "info");
    sf_status status = SF_OK;
    for (size_t i = 1; status == SF_OK && i < table->fields.count + !has_levels; i++)
        status = add_table_field(own, table, &table->fields.items[i % table->fields.count], info.pickle.root, error);
    free_attribute(&info);
    sf_dataset_release(table);
    return status;
}

/* Frames. */

typedef sf_status frame_reader(frame *own, sf_error *error);

static frame_reader *reader_for(sf_store *store, const char *group) {
    const sf_words type = sf_store_words(store, group, "pandas_type");
    return strcmp(type.text, "frame") == 0                                                   ? add_fixed_frame
           : strcmp(type.text, "series") == 0                                                ? add_fixed_series
           : strcmp(type.text, "frame_table") == 0 || strcmp(type.text, "series_table") == 0 ? add_table
                                                                                             : NULL;
}

static bool is_frame(sf_store *store, const char *group) {
    return reader_for(store, group) != NULL;
}

static void close_frame(sf_dataset *dataset) {
    frame *own = (frame *)dataset;
    for (size_t i = 0; i < own->member_count; i++) {
        sf_dataset_release(own->members[i].pick.dataset);
        sf_dataset_release(own->members[i].pick.categories);
        free(own->members[i].pickled_in);
    }
    free(own->members);
    free(own);
}

static sf_status open_frame(sf_store *store, const char *group, sf_dataset **opened, sf_error *error) {
    static const sf_dataset_methods methods = {.close = close_frame};
    frame_reader *read = reader_for(store, group);
    frame *own = read ? sf_dataset_create(sizeof *own, &methods, store->bytes_read) : NULL;
    if (!own)
        return sf_out_of_memory(error);
    *opened = &own->dataset;
    own->dataset.identity = sf_name_identity(group);
    own->dataset.pick_field = pick_member;
    own->store = store;
    own->group = sf_words_of("%s", group);
    return read(own, error);
}

/* Leaves out the tables of categories, and the indexes that PyTables hides under names that start with _i_. */
static void list_as(sf_store *store, sf_words *name) {
    const char *meta = strstr(name->text, "/meta/");
    while (meta && !is_frame(store, sf_words_of("%.*s", (int)(meta - name->text), name->text).text))
        meta = strstr(meta + 1, "/meta/");
    if (meta || (strstr(name->text, "/_i_") && *sf_store_words(store, "", "PYTABLES_FORMAT_VERSION").text))
        *name->text = '\0';
}

const sf_convention_module sf_pandas_module = {
    .is_dataset = is_frame, .open = open_frame, .list_as = list_as, .describe = describe};
