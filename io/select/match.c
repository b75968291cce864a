#include "io/select/match.h"

#include "io/reading.h"
#include "io/select/selector.h"
#include "sketches/base/array.h"

#include <inttypes.h>
#include <stdio.h>

/* The selector of the one column of a plain array. */
static const char unnamed[] = "values";

typedef struct {
    sf_source *source;
    sf_selector selector;
    sf_pick_visitor *visit;
    void *context;
    size_t visited;
    uint64_t *pooled; /* the identities of the datasets in the pool */
    size_t pooled_count;
    sf_error *error;
} matching;

/* Names as typed. */

static bool spells(const char *escaped, const char *typed) {
    for (; *escaped; escaped++, typed++) {
        escaped += *escaped == '\\';
        if (*escaped != *typed)
            return false;
    }
    return !*typed;
}

static const sf_record_field *field_typed(const sf_fields *fields, const char *typed) {
    const sf_record_field *found = NULL;
    for (size_t i = 0; i < fields->count; i++)
        if (spells(fields->items[i].name, typed) && (!found || strcmp(fields->items[i].name, typed) == 0))
            found = &fields->items[i];
    return found;
}

/* Takes `name` for a dataset, and `typed_field`, unless NULL, for its field, if they exist. */
static bool take_names(matching *match, const char *name, const char *typed_field) {
    const sf_record_field *field = NULL;
    sf_dataset *dataset;
    if (sf_store_look_up(&match->source->store, name) != SF_NAMES_DATASET)
        return false;
    if (typed_field && (sf_contents_open(match->source, name, &dataset, match->error) != SF_OK ||
                        !(field = field_typed(&dataset->fields, typed_field))))
        return false;
    match->selector.path = sf_escape(name);
    match->selector.field = strdup(field ? field->name : "");
    return true;
}

/* Tries the first `length` bytes of `text` as a dataset, and as a dataset and a field at each colon. */
static bool take_some_split(matching *match, const char *text, size_t length) {
    char *name = NULL;
    const char *lead = sf_contents_has_names(match->source) ? "/" : ":";
    if (asprintf(&name, "%s%.*s", *text == *lead ? "" : lead, (int)length, text) < 0)
        return false;
    bool found = take_names(match, name, NULL);
    for (size_t at = strlen(name); !found && at--;)
        if (name[at] == ':' && name[at + 1]) {
            name[at] = '\0';
            found = take_names(match, name, name + at + 1);
            name[at] = ':';
        }
    free(name);
    return found;
}

static bool take_unpooled(matching *match, const char *text) {
    size_t length = strlen(text), shorter = sf_selector_cut_component(text, &match->selector.component);
    if (take_some_split(match, text, length))
        return true;
    match->selector.has_component = shorter < length && take_some_split(match, text, shorter);
    return match->selector.has_component;
}

/* A name that exists as typed wins over every other reading. */
static sf_status read_selector(matching *match, const char *text) {
    sf_selector *selector = &match->selector, parsed;
    if (!take_unpooled(match, text)) {
        sf_status status = sf_selector_parse(text, &parsed, match->error);
        if (!parsed.pool || !take_unpooled(match, sf_find_unescaped(text, "=") + 1)) {
            *selector = parsed;
            return status;
        }
        selector->pool = parsed.pool;
        parsed.pool = NULL;
        sf_selector_free(&parsed);
    }
    return selector->path && selector->field ? SF_OK : sf_out_of_memory(match->error);
}

/* Visiting. */

/* Returns the column's selector, for the caller to free, or NULL. If another dataset has that very text as its name, it
 * gets colons at its end until none has. */
static char *spell_column(const matching *match, const char *name, const char *field, bool opens) {
    char component[24] = "", *path = sf_escape(name), *text = NULL;
    if (match->selector.has_component)
        snprintf(component, sizeof component, "[%" PRIu64 "]", match->selector.component);
    static const char colons[] = "::::::::";
    for (const char *apart = colons + strlen(colons); path; apart--) {
        const char *start = *path || *field || *component ? path : unnamed;
        if (asprintf(&text, "%s%s%s%s%s", start, *field ? ":" : "", field, apart, component) < 0)
            text = NULL;
        if (!text || !opens || apart == colons || strcmp(text, name) == 0 ||
            sf_store_look_up(&match->source->store, text) != SF_NAMES_DATASET)
            break;
        free(text);
    }
    free(path);
    return text;
}

static sf_status visit_pick(matching *match, const char *name, const char *field, sf_dataset_pick *pick,
                            const char *problem) {
    char *selector = spell_column(match, name, field, pick->dataset != NULL);
    if (!selector)
        return sf_out_of_memory(match->error);
    pick->selector = selector;
    sf_status status = match->visit(match->context, pick, problem, match->error);
    match->visited++;
    free(selector);
    return status;
}

/* The last axis is an array field's, or else the dataset's. */
static sf_status pick_component(sf_dataset_pick *pick, uint64_t component, sf_error *problem) {
    const sf_tiling *tiling = &pick->dataset->tiling;
    sf_record_field *field = &pick->field;
    if (!field->rank && (!tiling->rank || pick->frame))
        return sf_fail(problem, "it is a %s, which has no components", pick->frame ? "column of a table" : "scalar");
    uint64_t count = field->rank ? field->counts[field->rank - 1] : tiling->dims[tiling->rank - 1];
    if (component >= count)
        return sf_fail(problem, "its last axis has %" PRIu64 " components, counted from 0", count);
    if (field->rank)
        field->offset += component * field->strides[--field->rank];
    else
        pick->component = component;
    return SF_OK;
}

static sf_status visit_field(matching *match, const char *name, sf_dataset *dataset, const sf_record_field *field) {
    sf_dataset_pick pick = sf_pick_of(dataset, field);
    sf_error misfit;
    const char *problem = field->problem;
    if (dataset->pick_field &&
        dataset->pick_field(dataset, (size_t)(field - dataset->fields.items), &pick, &misfit) != SF_OK)
        problem = misfit.message;
    if (!problem && match->selector.has_component && pick_component(&pick, match->selector.component, &misfit) != SF_OK)
        problem = misfit.message;
    return visit_pick(match, name, field->name, &pick, problem);
}

/* A record matches for all the fields in it. `joint` stands between the levels of a nest. */
static bool field_matches(const char *pattern, const sf_record_field *field, char joint) {
    char *name = strdup(field->name);
    if (!name)
        return false;
    for (char *colon = name; *(colon = (char *)sf_find_unescaped(colon, ":")); colon++)
        *colon = joint;
    bool matches = sf_pattern_matches(pattern, sf_unescape(name));
    for (char *cut; !matches && (cut = strrchr(name, joint));) {
        *cut = '\0';
        matches = sf_pattern_matches(pattern, name);
    }
    free(name);
    return matches;
}

static sf_status visit_fields(matching *match, const char *name, sf_dataset *dataset) {
    const sf_fields *fields = &dataset->fields;
    const char *wanted = match->selector.field;
    for (size_t i = 0; *wanted && i < fields->count; i++)
        if (strcmp(fields->items[i].name, wanted) == 0)
            return visit_field(match, name, dataset, &fields->items[i]);
    // NumPy's users write a dot between the levels of a nest, and PyTables' a slash.
    size_t before = match->visited;
    for (const char *joint = ":./"; *joint && match->visited == before; joint++)
        for (size_t i = 0; i < fields->count; i++)
            if (!*wanted || (*fields->items[i].name && field_matches(wanted, &fields->items[i], *joint)))
                SF_TRY(visit_field(match, name, dataset, &fields->items[i]));
    return SF_OK;
}

static sf_status visit_dataset(matching *match, const char *name) {
    sf_dataset *dataset;
    sf_error problem;
    if (sf_contents_open(match->source, name, &dataset, &problem) != SF_OK) {
        sf_reading_note(&problem);
        return visit_pick(match, name, match->selector.field, &(sf_dataset_pick){0}, problem.message);
    }
    if (match->selector.pool) { // Links may lead to one dataset twice, and its rows must count once.
        for (size_t i = 0; i < match->pooled_count; i++)
            if (match->pooled[i] == dataset->identity)
                return SF_OK;
        uint64_t *identity = SF_APPEND(match->pooled, match->pooled_count);
        if (!identity)
            return sf_out_of_memory(match->error);
        *identity = dataset->identity;
    }
    return visit_fields(match, name, dataset);
}

static sf_status find_names(matching *match, sf_strings *names) {
    sf_selector *selector = &match->selector;
    if (sf_contents_has_names(match->source))
        return sf_contents_match(match->source, selector->path, names, match->error);
    if (!*selector->field && strcmp(selector->path, unnamed) != 0 && strcmp(selector->path, "*") != 0) {
        char *none = selector->field; // A field may go without its colon.
        selector->field = selector->path;
        selector->path = none;
    } else if (*selector->field && *selector->path) {
        return SF_OK;
    }
    return sf_strings_add(names, "", match->error);
}

/* When nothing matches. */

static sf_status collect_selector(void *selectors, const sf_dataset_pick *pick, const char *problem, sf_error *error) {
    (void)problem;
    return sf_strings_add(selectors, pick->selector, error);
}

/* The bare name of a dataset in another group is nearer than any misspelling. */
static const char *nearest_selector(const sf_strings *selectors, const char *typed) {
    sf_nearest search = {.typed = typed};
    const char *bare = typed + strspn(typed, "/:");
    for (size_t i = 0; i < selectors->count; i++) {
        const char *selector = selectors->items[i], *tail = selector + strlen(selector);
        while (tail > selector && !strchr("/:", tail[-1]))
            tail--;
        if (strcmp(tail, bare) == 0)
            return selector;
        sf_nearest_offer(&search, selector);
    }
    return search.nearest;
}

static sf_status refuse(const matching *match, const char *text) {
    sf_error *error = match->error;
    const char *typed = match->selector.pool ? sf_find_unescaped(text, "=") + 1 : text;
    if (sf_store_look_up(&match->source->store, typed) == SF_NAMES_GROUP)
        return sf_fail(error, "%s is a group, not a column; '%s%s*' picks the columns in it", typed, typed,
                       *typed && typed[strlen(typed) - 1] == '/' ? "" : "/");
    sf_strings selectors = {0};
    sf_match_columns(match->source, NULL, collect_selector, &selectors, NULL, error);
    const char *nearest = nearest_selector(&selectors, typed);
    if (nearest && *sf_find_unescaped(typed, ","))
        sf_error_set(error, "no column %s; the nearest is %s. Only --key takes a list of columns; -c may be repeated",
                     typed, nearest);
    else if (nearest)
        sf_error_set(error, "no column %s; the nearest is %s, and 'sketchfold ls' lists them all", typed, nearest);
    else
        sf_error_set(error, "no column %s; the file holds none", typed);
    sf_strings_free(&selectors);
    return SF_FAILED;
}

static sf_status run(matching *match, const char *text, sf_strings *names) {
    if (text) {
        SF_TRY(read_selector(match, text));
        SF_TRY(find_names(match, names));
    } else {
        SF_TRY(sf_selector_parse("", &match->selector, match->error));
        SF_TRY(sf_store_list(&match->source->store, names, match->error));
    }
    for (size_t i = 0; i < names->count; i++)
        SF_TRY(visit_dataset(match, names->items[i]));
    if (!text || match->visited)
        return SF_OK;
    const sf_status status = refuse(match, text);
    match->source->found_no_match = true;
    return status;
}

sf_status sf_match_columns(sf_source *source, const char *selector, sf_pick_visitor *visit, void *context, char **pool,
                           sf_error *error) {
    const char *outer = sf_reading_begin(source->input.path);
    matching match = {.source = source, .visit = visit, .context = context, .error = error};
    sf_strings names = {0};
    source->found_no_match = false;
    sf_status status = run(&match, selector, &names);
    if (pool) {
        *pool = match.selector.pool;
        match.selector.pool = NULL;
    }
    sf_selector_free(&match.selector);
    sf_strings_free(&names);
    free(match.pooled);
    return sf_reading_end(outer, status, error);
}
